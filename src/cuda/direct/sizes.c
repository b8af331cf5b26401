#include "cuda/direct/sizes.h"

#include "core/form.h"
#include "core/work/op_facts.h"

int sides_of(const record *r) {
    return facts_of[r->op].has_sides ? (int)smaller(r->operand[1].cols, INT32_MAX) : 0;
}

int64_t side_of(const record *r) {
    return larger(larger(r->operand[0].rows, r->operand[0].cols), sides_of(r));
}

int bucket(int64_t extent, int least) {
    int size = least;
    while (size < extent) size *= 2;
    return size;
}

bool is_tall(const record *r) {
    const int64_t m = r->operand[0].rows, n = r->operand[0].cols;
    return (m > LANE_LARGEST && m >= 2 * n) || (m > TEAM_LARGEST && n <= TEAM_LARGEST);
}

fitness lane_fit(const record *r) {
    enum { MATRIX_BYTES = 576 }; /* more than that does not stay in registers */
    int64_t side = side_of(r);
    if (side > LANE_LARGEST) return UNFIT;
    int64_t width = side * (1 + facts_of[r->op].spare_squares) + sides_of(r);
    return side * width * reams_dtype_size(r->dtype) <= MATRIX_BYTES ? BEST : ABLE;
}

fitness polar_lane_fit(const record *r) { return side_of(r) <= 4 ? BEST : UNFIT; }

void list_lanes(launch_list *l, const record *r) {
    const stack *a = &r->operand[0];
    kernel_choice choice = {"lanes",     r->dtype,           (int)a->rows, (int)a->cols,
                            sides_of(r), wanted_operands(r), (int)r->op};
    add_kernel(l, &choice, r, r->count);
}

fitness team_fit(const record *r) { return side_of(r) <= TEAM_LARGEST ? BEST : UNFIT; }

void list_team(launch_list *l, const record *r, const char *file, int sides) {
    int order = bucket(larger(r->operand[0].rows, r->operand[0].cols), TEAM_LEAST);
    kernel_choice choice = {file, r->dtype, order, order, sides, wanted_operands(r), (int)r->op};
    add_kernel(l, &choice, r, r->count);
}
