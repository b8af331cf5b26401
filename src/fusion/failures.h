/* A program's reports, as values that its kernels work out: for each member the status of its first failure,
 * and when that came. Time counts the checks that a run makes, one for each report in each step. */
#pragma once
#include "graph/function.h"

typedef struct failure {
    value *status, *time; /* int32, and int64 that broadcasts to it */
} failure;

/* A report, or a scan that holds some. */
typedef struct check {
    const operation *reporter; /* NULL for a scan */
    int64_t start, span;       /* in time, within the graph that has it */
    int64_t steps;
    bool reverse;
    struct check *inner, *next;
    failure failure; /* while the plan is made */
} check;

typedef struct check_list {
    graph *memory; /* which lasts as long as the plan */
    check *first, *last;
    int64_t span;
    bool has_scans;
} check_list;

/* With `raises`, a status counts only if it would make the plain call fail. */
void add_check(graph *g, check_list *list, const operation *reporter, value *status, bool raises);

/* The failure is the first in any step. */
void add_scan_check(graph *g, check_list *list, const scan *s, const check_list *step, failure f);

failure earlier_failure(graph *g, failure first, failure second);

/* The first of all, in the shape of the largest status. The list cannot be empty. */
failure first_of_checks(graph *g, const check_list *list);

/* Waits for the run's statuses and times, which are row-major, and makes the first member's failure an error.
 */
reams_status raise_failure(const reams_context *ctx, const check *checks, const view *statuses,
                           const view *times);
