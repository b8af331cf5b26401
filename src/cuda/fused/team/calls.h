/* The records that a team hands to the functions of kernels/fused. */
#pragma once
#include "cuda/fused/team/text.h"

enum { LEAST_TEAM = 4, WARP = 32 };

/* The fewest threads that a team with this record may have. */
int least_team_for(const record *r);

int work_bytes_of_call(const record *r, int team);

/* Roughly how many a thread needs for its share of the matrices. */
int registers_of_call(const record *r);

const char *header_of_call(const record *r);
void write_call(FILE *out, const team_plan *p, const job *j);
