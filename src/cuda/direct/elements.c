#include "cuda/direct/elements.h"

#include "core/form.h"
#include "cuda/direct/sizes.h"

void list_map(launch_list *l, const record *r) {
    kernel_choice choice = {"map", r->dtype, .sides = r->operand[1].dtype, .wanted = wanted_operands(r),
                            .variant = r->parameter.map.function};
    add_kernel(l, &choice, r, r->count * r->operand[0].rows * r->operand[0].cols);
}

/* A block takes as many rows as it can, since each further pass costs a launch and scratch. */
int gpu_sum_length(int64_t rows, bool along_memory) {
    enum { LONGEST_ALONG = 65536, LONGEST_ACROSS = 256, LONG_RUN = 4096 };
    return bucket(!along_memory ? smaller(rows, LONGEST_ACROSS) : rows > LONGEST_ALONG ? LONG_RUN : rows, 4);
}

void list_sum(launch_list *l, const record *r) {
    enum { WARP = 32 };
    const bool interleaves = !r->parameter.sum.is_along_memory && r->parameter.sum.length > SUM_SHORT;
    kernel_choice choice = {"sum",
                            r->dtype,
                            r->parameter.sum.length,
                            interleaves ? WARP : 1,
                            r->operand[0].dtype,
                            wanted_operands(r),
                            r->parameter.sum.kind};
    add_kernel(l, &choice, r, r->count * r->operand[1].rows * r->operand[0].cols);
}

void list_first_failure(launch_list *l, const record *r) {
    add_kernel(l, &(kernel_choice){"first_failure", r->dtype, .wanted = wanted_operands(r)}, r,
               r->operand[1].rows);
}
