#include "cuda/direct/elements.h"

void list_map(launch_list *l, const record *r) {
    kernel_choice choice = {"map",
                            r->dtype,
                            r->count * r->operand[0].rows == 1,
                            .sides = r->operand[1].dtype,
                            .wanted = wanted_operands(r),
                            .variant = r->parameter.map.function};
    add_kernel(l, &choice, r, r->count * r->operand[0].rows * r->operand[0].cols);
}

void list_first_failure(launch_list *l, const record *r) {
    add_kernel(l, &(kernel_choice){"first_failure", r->dtype, .wanted = wanted_operands(r)}, r,
               r->operand[1].rows);
}
