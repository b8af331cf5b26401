/* A product's members along the last batch axis, which need only a step from one to the next. */
#pragma once
#include "core/form.h"
#include "kernels/addressing.h"
#include "kernels/lane/transpose.h"

/* Steps count numbers, of which an entry has `parts`. */
typedef struct batch_line {
    number *at[3];
    index64 step[3], count;
} batch_line;

static __attribute__((noinline)) batch_line line_from(const record *r, int64_t first, int64_t end,
                                                      int parts) {
    batch_line l = {.count = smaller(end, round_up(first + 1, r->batch[r->batch_dims - 1])) - first};
    IN_REGISTERS for (int k = 0; k < 3; k++) {
        l.at[k] = (number *)r->operand[k].data + member_offset(r, &r->operand[k], first) * parts;
        l.step[k] = r->operand[k].batch_stride[r->batch_dims - 1] * parts;
    }
    return l;
}

FN void step_along(batch_line *l) {
    IN_REGISTERS for (int k = 0; k < 3; k++) l->at[k] += l->step[k];
    l->count--;
}
