#pragma once
#include "cuda/fused/team/text.h"

/* The first and the last move what it holds in registers, before its loop and after. */
typedef enum pass_duty { TAKE_HELD, DO_WORK, PUT_HELD } pass_duty;

/* A pass of elementwise jobs, which so many threads share. */
reams_status write_pass(FILE *out, const team_plan *p, const job *first, int threads, pass_duty duty);
