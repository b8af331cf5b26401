/* A program is a function that stands alone, and the plan that runs it. It is only ever read. */
#pragma once
#include "fusion/plan.h"

struct reams_program {
    procedure source;
    plan *plan;
    bool is_fused, has_info;
    int number_count;
    reams_scalar *numbers;
};

/* With `info`, if it has that. */
static inline int outputs_of_program(const reams_program *p) { return p->plan->output_count + p->has_info; }

/* A failure of the graph is passed on. */
reams_status new_program(const graph *from, const function *f, uint32_t flags, reams_program **out);

reams_status check_program_input(const reams_program *p, int k, const reams_form *form);
