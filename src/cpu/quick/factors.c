/* Quick lane kernels for real factorisations, for one type and instruction set. They neither scale nor
 * screen, and only notice afterwards in which lanes that was sound. The others, which include every failure,
 * get the results of the careful kernel in cpu/lanes.c.
 *
 * The build defines DTYPE, LANE_BYTES, PLANNER, and CAREFUL as the prefix of that kernel's planner. */
#include "math/lane/lu.h"

#include "cpu/quick/cholesky.h"
#include "cpu/quick/lone_system.h"
#include "cpu/quick/lu.h"
#include "cpu/quick/moves.h"
#include "cpu/quick/qr.h"
#include "cpu/quick/triangles.h"
#include "cpu/runtime/job.h"

#define CAREFULLY PLANNER_OF(CAREFUL, DTYPE, )
job_planner PLANNER, CAREFULLY;

/* With `is_small`, the rest are constants up to 4, and the matrices stay in registers. */
typedef struct task {
    op_code op;
    int rows, cols, sides;
    bool is_small;
} task;

FN bool has(const quick_group *g, int operand) { return g->lanes.r->operand[operand].data; }

FN void load(const quick_group *g, task t, int operand, lane_matrix a) {
    t.is_small ? load_small(g, operand, a) : load_large(g, operand, a, t.op == OP_CHOLESKY);
}

FN void store(const quick_group *g, task t, int operand, lane_matrix a) {
    if (has(g, operand)) t.is_small ? store_small(g, operand, a) : store_large(g, operand, a);
}

static __attribute__((noinline)) void mend(quick_group *g, mask is_sound) {
    const lane_group *lanes = &g->lanes;
    CAREFULLY(lanes->r).run(lanes->r, lanes->first, lanes->first + lanes->count, lanes->spare);
    g->is_mended = true, g->is_sound = is_sound;
    store_integers(g, INFO_OPERAND, 1, &(integer){INFO_FINE});
}

/* Comes before the results are stored, and stores the statuses. */
FN void settle(quick_group *g, mask is_sound) {
    any(is_not(is_sound)) ? mend(g, is_sound) : store_success(&g->lanes);
}

/* ---- A group ---- */

FN void run_cholesky(quick_group *g, task t, lane_matrix a, traffic *memory) {
    enum { FACTOR = 1 };
    settle(g, quick_cholesky(a, memory));
    t.is_small ? clear_above_diagonal(a), store(g, t, FACTOR, a) : store_lower(g, FACTOR, a);
}

FN void run_qr(quick_group *g, task t, lane_matrix a, traffic *memory) {
    enum { Q = 1, R };
    const lane_matrix q = matrix_at(end_of(a), a.rows, t.sides, t.is_small);
    couplings *all = (couplings *)end_of(q);
    settle(g, quick_qr(a, all, memory));
    if (has(g, Q)) form_q(a, all, q), store(g, t, Q, q);
    a.rows = t.sides;
    for (int i = 0; i < a.rows; i++)
        for (int j = 0; j < i && j < a.cols; j++) *entry(a, i, j) = splat(0);
    store(g, t, R, a);
}

FN void store_determinant(const quick_group *g, task t, lu_factors f) {
    enum { VALUE = 1, SIGN, LOGARITHM };
    determinant d = unit_determinant();
    for (int k = 0; k < t.rows; k++) include_pivot(&d, *entry(f.a, k, k), f.pivots[k] != k);
    for (int operand = VALUE; operand <= LOGARITHM; operand++) {
        if (!has(g, operand)) continue;
        real x = operand == VALUE  ? determinant_value(d)
                 : operand == SIGN ? determinant_sign(d)
                                   : determinant_log(d);
        store(g, t, operand, matrix_at(&x, 1, 1, t.is_small));
    }
}

/* An inverse is the solution for P, which a column of the rows' numbers gives. */
FN void run_elimination(quick_group *g, task t, lane_matrix a, traffic *memory) {
    enum { B = 1, SOLUTION, INVERSE = 1, FACTORS = 1, PIVOTS };
    const int n = t.rows;
    const bool solves = t.op == OP_SOLVE, inverts = t.op == OP_INVERSE;
    const lane_matrix x = matrix_at(end_of(a), n, t.sides, t.is_small),
                      order = matrix_at(end_of(x), n, 1, t.is_small);
    const lu_factors f = {a, (integer *)end_of(order), end_of(order) + n};
    if (solves) load(g, t, B, x);
    for (int i = 0; inverts && i < n; i++) order.data[i] = splat((number)i);
    mask is_sound = quick_lu(f, inverts ? order : x, inverts || t.op == OP_LU, memory);
    for (int i = 0; inverts && i < n; i++)
        for (int j = 0; j < n; j++) *entry(x, i, j) = choose(order.data[i] == (number)j, splat(1), splat(0));
    settle(g, is_sound & quick_substitute(f, x, inverts));
    if (t.op == OP_DETERMINANT) {
        store_determinant(g, t, f);
    } else if (t.op == OP_LU) {
        store(g, t, FACTORS, a);
        if (has(g, PIVOTS)) store_integers(g, PIVOTS, n, f.pivots);
    } else {
        store(g, t, solves ? SOLUTION : INVERSE, x);
    }
}

/* The careful kernel has no such operation, so this runs its LU alone. Gives the statuses. */
static __attribute__((noinline)) integer mend_lu(const quick_group *g, mask is_sound, lane_matrix a,
                                                 real *order) {
    const int n = a.rows;
    real *careful = g->room;
    integer pivots[LANE_LARGEST];
    load_matrix(&g->lanes, 0, n, n, careful);
    const integer found = lane_lu(n, n, careful, pivots);
    const mask is_lost = is_not(is_sound) & is_nan(poison_of(n * n, careful, splat(0)));
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) *entry(a, i, j) = choose(is_sound, *entry(a, i, j), careful[i * n + j]);
        order[i] = choose(is_sound, order[i], splat((number)i));
    }
    for (int k = 0; k < n; k++) swap_rows(n, 1, order, k, k + 1, pivots[k] | is_sound);
    for (int i = 0; i < n; i++) order[i] = choose(found == INFO_NOT_FINITE, not_a_number(), order[i]);
    return is_lost & choose_integer(found < 0, found, splat_integer(INFO_OVERFLOW));
}

/* Row i of L U is row order[i] of A. Each of P, L and U passes through one matrix. */
FN void run_lu_parts(quick_group *g, task t, lane_matrix a, traffic *memory) {
    enum { P = 1, L, U };
    const bool streams = LANE_BYTES == CACHE_LINE /* parts of lines lose by it */ &&
                         can_stream(&g->lanes, P) && can_stream(&g->lanes, L) && can_stream(&g->lanes, U);
    if (streams) memory->count = 1; /* only the input is to be fetched */
    const int n = t.rows;
    const lane_matrix x = matrix_at(end_of(a), n, n, t.is_small),
                      order = matrix_at(end_of(x), n, 1, t.is_small);
    for (int i = 0; i < n; i++) order.data[i] = splat((number)i);
    const mask is_sound =
        quick_lu((lu_factors){a, (integer *)end_of(order), end_of(order) + n}, order, true, memory);
    real one = splat(1), zero = splat(0);
    if (any(is_not(is_sound))) {
        const integer info = mend_lu(g, is_sound, a, order.data);
        store_lane_info(&g->lanes, info);
        one = choose(info != 0, not_a_number(), one), zero = choose(info != 0, not_a_number(), zero);
        for (real *z = a.data; z < end_of(a); z++) *z = choose(info != 0, not_a_number(), *z);
    } else {
        store_success(&g->lanes);
    }
    const real off = order.data[0] * 0;
    for (int i = 0; i < n; i++)
        EACH(j, n) *entry(x, i, j) = choose(order.data[j] == (number)i, splat(1), off);
    streams ? stream_large(g, P, x) : store(g, t, P, x);
    for (int i = 0; i < n; i++) {
        EACH(j, i) *entry(x, i, j) = *entry(a, i, j), *entry(a, i, j) = zero;
        *entry(x, i, i) = one;
        SPAN(j, i + 1, n) *entry(x, i, j) = zero;
    }
    streams ? stream_large(g, L, x) : store(g, t, L, x);
    streams ? stream_large(g, U, a) : store(g, t, U, a);
}

FN void run_substitution(quick_group *g, task t, lane_matrix a, traffic *memory) {
    enum { B = 1, SOLUTION = 3 };
    const lane_matrix x = matrix_at(end_of(a), t.rows, t.sides, t.is_small);
    load(g, t, B, x);
    settle(g, quick_triangles(g->lanes.r->parameter.plan, a, end_of(x), x, memory));
    store(g, t, SOLUTION, x);
}

/* ---- A job ---- */

static task task_of(const record *r) {
    task t = {r->op, (int)r->operand[0].rows, (int)r->operand[0].cols};
    if (r->op == OP_SOLVE || r->op == OP_INVERSE || r->op == OP_SUBSTITUTE) t.sides = (int)r->operand[1].cols;
    if (r->op == OP_QR) t.sides = r->operand[1].data ? (int)r->operand[1].cols : LESSER(t.rows, t.cols);
    return t;
}

FN int side_of(task t) { return GREATER(GREATER(t.rows, t.cols), t.sides); }

/* In reals: two matrices with their padding, and the couplings. */
#define QUICK_WORK(side) ((side) * (2 * (side) + 2 + DEPTH))

/* One turn for each slice that a panel is applied to. */
FN int turns_for(task t) {
    return 1 + (t.op == OP_SUBSTITUTE ? t.sides / SLICE
                                      : t.cols * GREATER(t.cols - DEPTH, 0) / (2 * DEPTH * SLICE));
}

/* The scratch has our work, and then the careful kernel's, which also serves for moving. */
FN void run_groups(const record *r, int64_t first, int64_t end, real *scratch, task t) {
    const int side = side_of(t);
    real *spare = scratch + QUICK_WORK(side);
    for (; first < end; first += LANES) {
        real small[QUICK_WORK(DEPTH)];
        quick_group g = {{r, first, (int)LESSER(end - first, LANES), spare}, spare + side * side};
        traffic large, *memory = t.is_small ? NULL : plan_traffic(&g.lanes, turns_for(t), &large);
        const lane_matrix a = matrix_at(t.is_small ? small : scratch, t.rows, t.cols, t.is_small);
        load(&g, t, 0, a);
        keep_fetching(memory);
        if (t.op == OP_CHOLESKY)
            run_cholesky(&g, t, a, memory);
        else if (t.op == OP_QR)
            run_qr(&g, t, a, memory);
        else if (t.op == OP_SUBSTITUTE)
            run_substitution(&g, t, a, memory);
        else if (t.op == OP_LU_PARTS)
            run_lu_parts(&g, t, a, memory);
        else
            run_elimination(&g, t, a, memory);
    }
    if (t.op == OP_LU_PARTS) _mm_sfence();
}

static void run_any(const record *r, int64_t first, int64_t end, void *scratch) {
    task t = task_of(r);
    t.is_small = false;
    run_groups(r, first, end, scratch, t);
}

static void run_lone(const record *r, int64_t first, int64_t end, void *scratch) {
    if (!solve_lone_system(r)) run_any(r, first, end, scratch);
}

#define SMALL_RUN(name, op, n, sides)                                                                        \
    static void name##_##n(const record *r, int64_t first, int64_t end, void *scratch) {                     \
        run_groups(r, first, end, scratch, (task){op, n, n, sides, true});                                   \
    }
#define SMALL_RUNS(n)                                                                                        \
    SMALL_RUN(cholesky, OP_CHOLESKY, n, 0)                                                                   \
    SMALL_RUN(qr, OP_QR, n, n)                                                                               \
    SMALL_RUN(solve, OP_SOLVE, n, 1)                                                                         \
    SMALL_RUN(inverse, OP_INVERSE, n, n)                                                                     \
    SMALL_RUN(determinant, OP_DETERMINANT, n, 0)                                                             \
    SMALL_RUN(substitute_one, OP_SUBSTITUTE, n, 1)                                                           \
    SMALL_RUN(substitute_square, OP_SUBSTITUTE, n, n)
SMALL_RUNS(3)
SMALL_RUNS(4)

job PLANNER(const record *r) {
    static const struct {
        op_code op;
        bool has_one_side;
        typeof(run_any) *run[2];
    } small[] = {{OP_CHOLESKY, false, {cholesky_3, cholesky_4}},
                 {OP_QR, false, {qr_3, qr_4}},
                 {OP_SOLVE, true, {solve_3, solve_4}},
                 {OP_INVERSE, false, {inverse_3, inverse_4}},
                 {OP_DETERMINANT, false, {determinant_3, determinant_4}},
                 {OP_SUBSTITUTE, true, {substitute_one_3, substitute_one_4}},
                 {OP_SUBSTITUTE, false, {substitute_square_3, substitute_square_4}}};
    job j = CAREFULLY(r);
    const task t = task_of(r);
    const bool is_small = t.rows == t.cols && (t.rows == 3 || t.rows == 4);
    j.run = is_lone_system(r) ? run_lone : run_any;
    for (int k = 0; is_small && k < COUNT_OF(small); k++)
        if (small[k].op == t.op && (small[k].has_one_side ? t.sides == 1 : t.sides == 0 || t.sides == t.rows))
            j.run = small[k].run[t.rows - 3];
    j.cost /= 2, j.scratch_bytes += QUICK_WORK(side_of(t)) * (int64_t)sizeof(real);
    return j;
}
