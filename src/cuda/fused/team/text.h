/* The words in which a team's jobs are written. `frame` and `common` are where the buffers lie. */
#pragma once
#include "cuda/fused/kernel_text.h"
#include "cuda/fused/team/plan.h"

/* A pointer to the cells of a buffer, from a byte of it on. */
void write_place(FILE *out, const team_plan *p, int buffer, reams_dtype dtype, int byte);

/* A pointer to where a walk is, at the indices that write_indices() declares for its `outer` axes. */
void write_address(FILE *out, const team_plan *p, const walk *w, int outer);

/* Moves that pointer along the other axes, by these C expressions. */
void write_move(FILE *out, const team_plan *p, const walk *w, int outer, const char *const *indices);

/* Declares the indices on a walk's first axes, from the unsigned C expression that counts through them. */
void write_indices(FILE *out, const walk *w, int outer, const char *counter);

/* Opens a block in which `item` takes each value below `count`, in one of the threads that share the job. */
void write_sharing_out(FILE *out, const job *j, int count);

/* That thread's number among them, and how many they are. */
static inline const char *sharers_of(const job *j) {
    return j->is_common ? "thread_index(), BLOCK" : "me.rank, TEAM";
}
