#pragma once
#include "cuda/fused/team/text.h"

/* A job that loads a port into its buffer, or stores it from there. */
void write_transfer(FILE *out, const team_plan *p, const job *j);
