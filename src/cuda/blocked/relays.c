#include "cuda/blocked/relays.h"

#include "core/form.h"
#include "core/work/product.h"
#include "kernels/relay/relay.h"
#include "math/scalar/codes.h"

enum { WARP = 32 };

/* ---- Shapes ---- */

static int most_columns(const record *r) {
    return 2 * RELAY_NARROWEST / (int)larger(reams_dtype_size(r->dtype), 8);
}

static int64_t rows_of_warp(const record *r, int columns) {
    return (int64_t)WARP * RELAY_BYTES / reams_dtype_size(r->dtype) / columns;
}

/* The tallest matrices have half as many columns in a block. With fewer still, reading the steps would take
 * longer than applying them. */
static kernel_choice relay_kernel(const record *r, const char *file) {
    const int64_t rows = r->operand[0].rows;
    const int columns = most_columns(r) / (rows > RELAY_WARPS * rows_of_warp(r, most_columns(r)) ? 2 : 1);
    return (kernel_choice){file, r->dtype, bucket(divide_up(rows, rows_of_warp(r, columns)), 1), columns};
}

/* The blocks past a wide matrix's square take every step too. Products are quicker, once those fill the card
 * a few times over. */
static bool is_too_wide(const record *r) {
    enum { MOST_WARPS = 3 * MULTIPROCESSORS * RELAY_WARPS };
    const kernel_choice k = relay_kernel(r, NULL);
    return r->count * ((r->operand[0].cols - r->operand[0].rows) / k.cols) * k.rows > MOST_WARPS;
}

static fitness fit_if(const record *r, bool gains) {
    const stack *a = &r->operand[0];
    if (a->rows > RELAY_WARPS * rows_of_warp(r, most_columns(r) / 2)) return UNFIT;
    return r->count * larger(a->rows, a->cols) > INT32_MAX ? UNFIT : gains ? BEST : ABLE;
}

static int64_t steps_in_all(const record *r) {
    return r->count * smaller(r->operand[0].rows, r->operand[0].cols);
}

/* Once a batch fills the card with panels, products do the rest faster. These limits are an H200's.
 */
fitness lu_relay_fit(const record *r) {
    const int64_t most = is_complex(r->dtype) ? 8 : r->dtype == REAMS_FLOAT64 ? 24 : 48;
    return fit_if(r, r->count <= most && steps_in_all(r) <= 24576 && !is_too_wide(r));
}

fitness qr_relay_fit(const record *r) {
    return fit_if(r, !is_too_wide(r) && steps_in_all(r) <= (r->dtype == REAMS_FLOAT32 ? 12288 : 8192));
}

/* Larger tiles have fewer hand-overs, and smaller ones less padding and fewer idle threads. Where the
 * hand-overs set the pace, a block has a multiprocessor to itself. */
static kernel_choice cholesky_kernel(const record *r) {
    const char *file = "cholesky_relay";
    const bool are_few = r->count * r->operand[0].rows <= 2048;
    if (r->dtype == REAMS_FLOAT32 && r->operand[0].rows >= 1024)
        return (kernel_choice){file, r->dtype, 4, 64, are_few ? 1 : 3, .blocks_run_alone = are_few};
    if (r->dtype == REAMS_COMPLEX128) return (kernel_choice){file, r->dtype, 2, 32, 4};
    return (kernel_choice){file, r->dtype, 1, 32, r->dtype == REAMS_FLOAT32 ? 16 : 8};
}

static int64_t lower_tiles(const record *r) {
    const int64_t tiles = divide_up(r->operand[0].rows, cholesky_kernel(r).cols);
    return tiles * (tiles + 1) / 2;
}

/* In double precision cuSOLVER has the tensor cores, which pays for the largest. */
fitness cholesky_relay_fit(const record *r) {
    const int64_t n = r->operand[0].rows;
    if (n > 1 << 20 || r->count > INT32_MAX / 2 / lower_tiles(r)) return UNFIT;
    const int64_t most = r->dtype == REAMS_FLOAT64 ? (r->count == 1 ? 3072 : 5120)
                         : r->count == 1           ? 256
                                                   : 3072;
    return real_dtype(r->dtype) == REAMS_FLOAT64 && n > most ? BEST_IN_GRAPH : BEST;
}

/* ---- Launches ---- */

/* The tickets are counted in a row that no step uses, and so are cleared with the rest. */
static record relay_on(stage *s, stack matrix, int64_t length, int64_t steps) {
    record on = *s->r;
    const stack published = stage_new(s, on.dtype, round_up(length + 2, WARP), steps);
    clear_stack(s->list, &on, published);
    on.operand[RELAY_MATRIX] = matrix, on.operand[RELAY_PUBLISHED] = published;
    on.operand[RELAY_TICKETS] = part(published, length, 0, 1, 1);
    return on;
}

static record factoring(stage *s, const kernel_choice *k, const stack *largest) {
    const stack *given = &s->r->operand[0], a = stage_new(s, given->dtype, given->rows, given->cols);
    stage_step(s, STAGE_IN, &(staged){&a, given, .largest = largest, .plan = PLAN_LU});
    return relay_on(s, a, round_up(a.rows, (int64_t)k->rows * WARP), smaller(a.rows, a.cols));
}

static void add_relay(launch_list *l, const kernel_choice *k, const record *on) {
    add_kernel(l, k, on, on->count * divide_up(on->operand[RELAY_MATRIX].cols, k->cols));
}

void list_lu_relay(launch_list *l, const record *r) {
    stage s = stage_open(l, r);
    const kernel_choice k = relay_kernel(r, "lu_relay");
    record on = factoring(&s, &k, NULL);
    on.operand[RELAY_ORDER] = stage_new(&s, REAMS_INT32, r->operand[0].rows, 1);
    on.operand[RELAY_PIVOTS] = r->operand[2];
    add_relay(l, &k, &on);
    stage_lu_factors(&s, &on.operand[RELAY_MATRIX], &on.operand[RELAY_ORDER]);
}

void list_qr_relay(launch_list *l, const record *r) {
    enum { A, Q, R };
    stage s = stage_open(l, r);
    kernel_choice k = relay_kernel(r, "qr_relay");
    const stack largest = stage_largest(&s), *q = &r->operand[Q];
    record on = factoring(&s, &k, &largest);
    stack *a = &on.operand[RELAY_MATRIX];
    add_relay(l, &k, &on);
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[R], a, .largest = &largest, .plan = PLAN_UPPER});
    if (!q->data) return;
    *a = q->cols <= a->cols ? part(*a, 0, 0, q->rows, q->cols) : stage_new(&s, r->dtype, q->rows, q->cols);
    k.variant = true, add_relay(l, &k, &on);
    stage_step(&s, STAGE_OUT, &(staged){q, a, .plan = PLAN_LU});
}

void list_cholesky_relay(launch_list *l, const record *r) {
    stage s = {l, r, &r->operand[INFO_OPERAND]};
    const kernel_choice k = cholesky_kernel(r);
    const stack board = stage_new(&s, REAMS_INT32, BOARD_ROWS, divide_up(r->operand[0].rows, k.cols));
    record on = *r;
    on.operand[TILES_PUBLISHED] = stage_new(&s, r->dtype, (int64_t)k.cols * k.cols, lower_tiles(r));
    on.operand[TILES_BOARD] = board, on.operand[RELAY_TICKETS] = part(board, BOARD_TICKETS, 0, 1, 1);
    clear_stack(l, r, board);
    add_kernel(l, &k, &on, r->count * lower_tiles(r));
    stage_step(&s, STAGE_OUT,
               &(staged){&r->operand[TILES_FACTOR], &r->operand[TILES_FACTOR], .plan = PLAN_LOWER});
}

void list_substitute_relay(launch_list *l, const record *r) {
    const stack *b = &r->operand[1];
    const int triangles = r->parameter.plan & PLAN_LOWER && r->parameter.plan & PLAN_UPPER ? 2 : 1;
    const int64_t legs = divide_up(b->rows, RELAY_UNKNOWNS);
    record on = *r;
    on.operand[RELAY_UNKNOWNS_FOUND] =
        stage_new(&(stage){l, r}, r->dtype, RELAY_HEAD + legs * RELAY_UNKNOWNS, triangles * b->cols);
    clear_stack(l, r, on.operand[RELAY_UNKNOWNS_FOUND]);
    add_kernel(l, &(kernel_choice){"substitute_relay", r->dtype}, &on, r->count * triangles * b->cols * legs);
}
