#include "cuda/blocked/rank_svd.h"

#include "cuda/direct/spectral.h"
#include "cuda/staging/packing.h"
#include "kernels/variants.h"

enum { A, LEFT, VALUES, RIGHT }; /* the operands of an SVD */

static record values_of(const record *r, scaled_square a, stack s) {
    record on = *r;
    for (int k = 0; k < INFO_OPERAND; k++) on.operand[k] = (stack){0};
    on.operand[A] = a.matrix, on.operand[COLUMN_FACTORS_OPERAND] = a.factors, on.operand[VALUES] = s;
    return on;
}

void add_singular_values(launch_list *l, const record *r, stack a, stack s) {
    record on = values_of(r, (scaled_square){a}, s);
    on.op = OP_SVD, on.parameter = (op_parameters){0};
    (svd_lane_fit(&on) == BEST ? list_lanes : list_svd_team)(l, &on);
}

void add_value_bounds(launch_list *l, const record *r, scaled_square a, stack s) {
    const record on = values_of(r, a, s);
    const int order = (int)round_up(s.rows, s.rows > 16 ? 16 : 4);
    add_kernel(l, &(kernel_choice){"value_bounds", r->dtype, bucket(s.rows, 4), order}, &on, r->count);
}

/* The teams fill the card a few times over. The largest, whose memory is off the chip, fill one launch. */
static void add_where_in_doubt(launch_list *l, record on, stack known_values) {
    enum { WARP = 32 };
    on.op = OP_RANK_SVD, on.operand[KNOWN_VALUES_OPERAND] = known_values;
    const kernel_choice choice = team_kernel(&on, "svd_team", 1);
    const int64_t gain = TEAM_LARGEST / choice.rows, enough = gain * gain * 2 * l->g->multiprocessors;
    on.launch.teams = larger(smaller(on.count, enough), divide_up(on.count, smaller(choice.rows, WARP)));
    add_kernel(l, &choice, &on, on.launch.teams);
}

/* The whole SVD comes last, since it replaces the values that raise the doubt. */
void add_doubtful_svds(launch_list *l, const record *r, const rank_svd *svd) {
    record whole = values_of(r, svd->given, svd->s);
    whole.operand[LEFT] = svd->u, whole.operand[RIGHT] = svd->vh;
    if (svd->unit_s.data) add_where_in_doubt(l, values_of(r, svd->unit, svd->unit_s), svd->s);
    add_where_in_doubt(l, whole, svd->s);
}

static rank_svd operands_of(const record *r) {
    const stack *s = r->operand;
    return (rank_svd){{s[0]}, {s[1]}, s[2], s[3], s[4], s[5]};
}

void list_rank_svd(launch_list *l, const record *r) {
    const rank_svd svd = operands_of(r);
    clear_stack(l, r, svd.u), clear_stack(l, r, svd.vh), clear_stack(l, r, svd.unit_s);
    add_singular_values(l, r, svd.given.matrix, svd.s);
    add_doubtful_svds(l, r, &svd);
}

fitness rank_svd_fit(const record *r) { return operands_of(r).s.data ? team_fit(r) : UNFIT; }
