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

enum { MATRIX_BYTES = 576 }; /* more than that does not stay in a lane's registers */

fitness lane_fit(const record *r) {
    int64_t side = side_of(r);
    if (side > LANE_LARGEST) return UNFIT;
    int64_t width = side * (1 + facts_of[r->op].spare_squares) + sides_of(r);
    return side * width * reams_dtype_size(r->dtype) <= MATRIX_BYTES ? BEST : ABLE;
}

/* A tiny system has room for more sides. Each number of them is a kernel, which only a large batch repays. */
fitness system_lane_fit(const record *r) {
    enum { MOST_SIDES = 32, MANY = 4096 };
    const int64_t n = r->operand[0].rows, sides = sides_of(r);
    if (n > LANE_LARGEST || sides > MOST_SIDES) return UNFIT;
    const int64_t bytes = n * (n + sides) * reams_dtype_size(r->dtype);
    if (sides <= LANE_LARGEST) return bytes <= MATRIX_BYTES ? BEST : ABLE;
    return r->count >= MANY && bytes <= MATRIX_BYTES * 2 / 3 ? BEST : UNFIT;
}

fitness polar_lane_fit(const record *r) { return side_of(r) <= 4 ? BEST : UNFIT; }

void list_lanes(launch_list *l, const record *r) {
    const stack *a = &r->operand[0];
    kernel_choice choice = {"lanes",     r->dtype,           (int)a->rows, (int)a->cols,
                            sides_of(r), wanted_operands(r), (int)r->op};
    add_kernel(l, &choice, r, r->count);
}

fitness team_fit(const record *r) { return side_of(r) <= TEAM_LARGEST ? BEST : UNFIT; }

kernel_choice team_kernel(const record *r, const char *file, int sides) {
    const int order = bucket(larger(r->operand[0].rows, r->operand[0].cols), TEAM_LEAST);
    return (kernel_choice){file, r->dtype, order, order, sides, wanted_operands(r), (int)r->op};
}

void list_team(launch_list *l, const record *r, const char *file, int sides) {
    const kernel_choice choice = team_kernel(r, file, sides);
    add_kernel(l, &choice, r, r->count);
}
