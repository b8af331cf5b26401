#include "cuda/blocked/trees.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/blocked/rank_svd.h"
#include "cuda/blocked/relays.h"
#include "cuda/staging/staging.h"
#include "kernels/tree/tree.h"

/* ---- The shapes of leaves ---- */

enum { LEAST_DEPTH = 4 };

static int groups_for(int64_t width) { return bucket(divide_up(width, MOST_LEAF_LINES), 1); }
static int most_depth(const record *r) { return r->dtype == REAMS_COMPLEX128 ? 8 : 16; }

static int64_t most_rows(const record *r, int64_t width) {
    return (int64_t)LEAF_BLOCK / groups_for(width) * most_depth(r);
}

/* Each level must leave a good deal less than it found. */
static bool suits_leaves(const record *r, int64_t width) {
    enum { LEAST_GAIN = 3 };
    const stack *a = &r->operand[0];
    if (a->cols < 1 || a->rows < a->cols || width > TEAM_LARGEST || a->rows > INT32_MAX / width) return false;
    return most_rows(r, width) >= smaller(a->rows, LEAST_GAIN * (a->cols + 1));
}

/* A power of two, or three quarters of one. */
static int depth_for(int64_t entries) {
    const int depth = bucket(entries, LEAST_DEPTH);
    return depth > LEAST_DEPTH && entries <= 3 * depth / 4 ? 3 * depth / 4 : depth;
}

/* A few leaves are done soonest with little in each thread. Many want few threads, whose sums cost less. */
static kernel_choice leaf_kernel(const record *r, int64_t rows, int64_t width, int64_t leaves, int variant) {
    enum { FULL_CARD = 1 << 16 };
    const int groups = groups_for(width);
    int down = leaves > 1 ? LEAF_BLOCK / groups : bucket(divide_up(rows, LEAST_DEPTH), 1);
    while (down * groups > LEAF_BLOCK || (leaves == 1 && down > 1 && r->count * down * groups > FULL_CARD &&
                                          rows <= (int64_t)down * LEAST_DEPTH))
        down /= 2;
    return (kernel_choice){
        "qr_leaves", r->dtype, down, groups, (int)divide_up(width, groups), depth_for(divide_up(rows, down)),
        variant};
}

/* The matrix of a level, with what goes with it. */
typedef struct level {
    stack matrix, sides, powers;
    int variant;
} level;

static int64_t width_of(const level *own) { return own->matrix.cols + own->sides.cols; }

static record level_record(const stage *s, const level *own, int head_rows) {
    record on = *s->r;
    for (int k = 0; k < INFO_OPERAND; k++) on.operand[k] = (stack){0};
    on.operand[LEAF_MATRIX] = own->matrix, on.operand[LEAF_SIDES] = own->sides;
    on.operand[LEAF_GIVEN_POWERS] = own->powers;
    const int64_t rows = own->matrix.rows, most = most_rows(&on, width_of(own));
    on.launch = (launch_parameters){.tree = {1}};
    if (rows <= most) return on;
    on.launch.tree.leaves = (int)divide_up(rows - head_rows, most) + (head_rows > 0);
    on.launch.tree.head_rows = head_rows;
    return on;
}

static int64_t rows_of_leaf(const record *on) {
    const int64_t rows = on->operand[0].rows, head = on->launch.tree.head_rows,
                  leaves = on->launch.tree.leaves;
    return leaves == 1 ? rows : divide_up(rows - head, leaves - (head > 0));
}

static void add_leaves(stage *s, const level *own, const record *on) {
    const int leaves = on->launch.tree.leaves;
    const kernel_choice k = leaf_kernel(on, rows_of_leaf(on), width_of(own), leaves, own->variant);
    add_kernel(s->list, &k, on, on->count * leaves);
}

/* Lists a level below the root, and gives the next. */
static level reduce_level(stage *s, const level *own, record *on) {
    const int64_t n = own->matrix.cols, leaves = on->launch.tree.leaves,
                  rows = leaves * (n + (own->variant & LEAVES_FIT ? 1 : 0));
    const stack system = on->operand[LEAF_SYSTEM] = stage_new(s, on->dtype, rows, width_of(own));
    on->operand[LEAF_POWERS] = stage_new(s, on->dtype, leaves, width_of(own));
    add_leaves(s, own, on);
    return (level){part(system, 0, 0, rows, n), part(system, 0, n, rows, own->sides.cols),
                   on->operand[LEAF_POWERS], (own->variant & ~LEAVES_WIDEN) | LEAVES_HAVE_CHILDREN};
}

/* ---- QR ---- */

static void mix_leaves(stage *s, record on, stack parent, stack q) {
    const int groups = bucket(divide_up(q.cols, MIX_LINES), 1);
    on.launch.tree.tiles = (int)divide_up(rows_of_leaf(&on), (int64_t)LEAF_BLOCK / groups * MIX_DEPTH);
    on.operand[MIX_OWN] = on.operand[LEAF_Q], on.operand[MIX_PARENT] = parent, on.operand[MIX_RESULT] = q;
    add_kernel(s->list, &(kernel_choice){"mix_leaves", on.dtype, .cols = groups}, &on,
               on.count * on.launch.tree.leaves * on.launch.tree.tiles);
}

static void factor_level(stage *s, const level *own, stack q) {
    enum { R = 2 };
    record on = level_record(s, own, (int)own->matrix.cols);
    if (on.launch.tree.leaves == 1) {
        on.operand[LEAF_Q] = q, on.operand[LEAF_R] = s->r->operand[R];
        add_leaves(s, own, &on);
        return;
    }
    if (q.data) on.operand[LEAF_Q] = stage_new(s, on.dtype, q.rows, q.cols);
    const level next = reduce_level(s, own, &on);
    const stack parent = q.data ? transposed_stack(stage_new(s, on.dtype, q.cols, next.matrix.rows)) : q;
    factor_level(s, &next, parent);
    if (q.data) mix_leaves(s, on, parent, q);
}

void list_qr_tree(launch_list *l, const record *r) {
    const stack *q = &r->operand[1];
    factor_level(&(stage){l, r}, &(level){r->operand[0], .variant = q->data ? LEAVES_FORM_Q : 0}, *q);
}

/* Wide leaves are short, so that a few matrices spend their time on level after level. */
static bool has_slow_levels(const record *r) {
    enum { FEW = 16, WIDE = 32 };
    const stack *a = &r->operand[0];
    const int64_t leaf_rows = most_rows(r, a->cols);
    return r->count <= FEW && a->cols > WIDE && leaf_rows <= LEAF_BLOCK && a->rows > leaf_rows;
}

/* A team pads a matrix to a square. Past the relay's reach, cuSOLVER is quicker only for one of the widest in
 * complex64. */
fitness qr_tree_fit(const record *r) {
    const stack *a = &r->operand[0];
    if (r->operand[1].cols > a->cols || !suits_leaves(r, a->cols)) return UNFIT;
    if (has_slow_levels(r) && qr_relay_fit(r) == BEST) return ABLE;
    if (r->dtype == REAMS_COMPLEX64 && r->count == 1 && a->cols > 56 && a->rows <= 8192 && has_slow_levels(r))
        return BEST_IN_GRAPH;
    return bucket(a->rows, TEAM_LEAST) > bucket(a->cols, TEAM_LEAST) ? BEST : ABLE;
}

/* Past the width of leaves in registers, a few tall matrices would leave the card idle, or go to cuSOLVER one
 * by one. They are cut into a batch of equal parts, for the relay or for panels. */
int64_t gpu_leaf_rows(const record *r) {
    enum { FULL_CARD = 128, LEAST_ROWS = 4096, LEAST_LEAF = 512, GAIN = 4 };
    const stack *a = &r->operand[0];
    if (r->count >= FULL_CARD || a->cols > WIDEST_LEAF || qr_tree_fit(r)) return 0;
    if (a->rows * a->cols > INT32_MAX) return 0; /* past the limit of every decomposition */
    if (qr_relay_fit(r) && (a->rows < LEAST_ROWS || a->cols > TEAM_LARGEST)) return 0;
    const int64_t below_head = a->rows - a->cols;
    return below_head / divide_up(below_head, bucket(GAIN * a->cols, LEAST_LEAF));
}

/* ---- Least squares ---- */

/* The root of a tiny fit has a thread or two, so a warp writes the same entry of many members at once. */
static stack root_output(stage *s, int64_t rows, int64_t cols) {
    return (s->r->operand[0].cols <= LANE_LARGEST ? stage_interleaved : stage_new)(s, s->r->dtype, rows,
                                                                                   cols);
}

void list_lstsq_tree(launch_list *l, const record *r) {
    enum { VALUES = 5, MOST_BOUNDED = 96 };
    stage s = {l, r};
    const bool widens = r->operand[0].dtype != r->dtype;
    level own = {r->operand[0], r->operand[1], .variant = LEAVES_FIT | widens * LEAVES_WIDEN};
    record on = level_record(&s, &own, 0);
    for (; on.launch.tree.leaves > 1; on = level_record(&s, &own, 0)) own = reduce_level(&s, &own, &on);

    const int64_t n = own.matrix.cols;
    const bool finds_values = r->operand[VALUES].data || n > MOST_BOUNDED;
    const stack system = root_output(&s, n + 3, width_of(&own)), vectors = stage_new(&s, r->dtype, n, 2 * n),
                values = stage_new(&s, real_dtype(r->dtype), n, 2), none = {0};
    on.operand[LEAF_SYSTEM] = system, on.operand[LEAF_POWERS] = part(system, n + 1, 0, 1, system.cols);
    if (finds_values) on.operand[LEAF_R] = root_output(&s, n, n);
    if (widens) on.operand[LEAF_UNIT] = part(system, n + 2, 0, 1, n);
    add_leaves(&s, &own, &on);

    const stack triangle = part(system, 0, 0, n, n);
    const rank_svd svd = {.given = {triangle, on.operand[LEAF_POWERS]},
                          .unit = {triangle, on.operand[LEAF_UNIT]},
                          .u = part(vectors, 0, 0, n, n),
                          .s = part(values, 0, 0, n, 1),
                          .vh = part(vectors, 0, n, n, n),
                          .unit_s = widens ? part(values, 0, 1, n, 1) : none};
    if (finds_values)
        add_singular_values(l, r, on.operand[LEAF_R], svd.s);
    else
        add_value_bounds(l, r, svd.given, svd.s);
    add_doubtful_svds(l, r, &svd);

    on = *r;
    on.operand[ROOT_SYSTEM] = system, on.operand[ROOT_VECTORS] = vectors, on.operand[ROOT_VALUES] = values;
    add_kernel(l, &(kernel_choice){"lstsq_root", r->dtype, bucket(n, 4), .variant = widens}, &on, on.count);
}

/* Many right-hand sides are better off as products with Q. */
fitness lstsq_tree_fit(const record *r) {
    enum { MOST_SIDES = 32 };
    const int64_t sides = r->operand[1].cols;
    return sides <= MOST_SIDES && suits_leaves(r, r->operand[0].cols + sides) ? BEST : UNFIT;
}
