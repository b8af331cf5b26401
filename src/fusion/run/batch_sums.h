/* A routine leaves the terms of its sums over the batch in scratch, and ordinary sums finish them. Totals of
 * one type lie together, so that one sum serves them all. */
#pragma once
#include "fusion/run/slots.h"

typedef struct batch_sums {
    const plan_run *run;
    const stage *stage;
    run_slot totals; /* a row of parts for each element */
    int64_t rows_taken;
    run_slot *terms; /* for each port; NULL until one needs it */
} batch_sums;

/* Where the routine writes a port that is summed. */
reams_status open_terms(batch_sums *s, int index, const translation *t, const view **out);

reams_status finish_sums(const batch_sums *s);
void release_sums(batch_sums *s);
