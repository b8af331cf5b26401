/* Substitution past the teams: in one kernel where that suits, and otherwise by halves, where our kernel
 * solves with the triangles on the diagonal and products do the rest. */
#include "core/form.h"
#include "core/work/product.h"
#include "cuda/blocked/factors.h"
#include "cuda/blocked/relays.h"
#include "cuda/blocked/submatrices.h"
#include "math/scalar/portable.h"

/* The triangle's columns that a block holds at once. The largest would leave a multiprocessor so few blocks
 * that none has work while another waits. With many right-hand sides, registers set that limit too. */
static int page_for(int size, int order, int64_t cols, int64_t blocks) {
    if (order < TEAM_LARGEST || blocks <= MULTIPROCESSORS) return order;
    if (cols > 16) return size == 4 ? order : order / 2;
    return size == 16 ? 16 : 32;
}

/* For kernels/blocked/column_solves.h. More threads share a column where they would otherwise be idle, which
 * shortens its steps but adds to their cost. */
static kernel_choice column_kernel(const char *file, const record *r, int64_t rows, int64_t cols) {
    enum { WARP = 32, FEW_COLUMNS = 2048, RUN_BYTES = 16 };
    const int size = (int)reams_dtype_size(r->dtype), order = bucket(rows, 4),
              wide = bucket(smaller(cols, 128), 1);
    const int most_threads = order * size > 1024 ? 256 : 128;
    const int least_threads = order <= WARP ? WARP : (int)smaller(order * size / 8, 128);
    const int64_t fewest = divide_up(order, size == 16 ? 16 : 32);
    const int64_t most = smaller(order * size / RUN_BYTES, most_threads / 16);
    const bool are_few =
        order > WARP && r->count * cols <= FEW_COLUMNS && (size < 16 || r->count <= MULTIPROCESSORS);
    const int sharing = (int)larger(smaller(are_few ? most : least_threads / wide, most), fewest);
    const int threads =
        are_few ? most_threads : (int)larger(smaller(wide * sharing, most_threads), least_threads);
    const int page = page_for(size, order, cols, r->count * divide_up(cols, threads / sharing));
    return (kernel_choice){file, r->dtype, order, threads / sharing, sharing, page};
}

/* ---- By halves ---- */

enum { SMALL_TRIANGLE = TEAM_LARGEST / 2 };

/* A thread for each column would fill its block, and the card. */
static bool suits_chunks(const record *r, int64_t cols) {
    enum { WIDE = 64, FULL_CARD = 24 << 10 };
    return r->operand[0].rows > SMALL_TRIANGLE && cols >= WIDE && r->count * cols >= FULL_CARD;
}

/* Products are quicker at wide types, once there are enough columns to outweigh their launches. */
static int largest_triangle(const record *r, int64_t cols) {
    enum { MANY_COLUMNS = 8192 };
    const bool gains = reams_dtype_size(r->dtype) > 4 && r->count * cols > MANY_COLUMNS && cols > 16;
    return gains || suits_chunks(r, cols) ? SMALL_TRIANGLE : TEAM_LARGEST;
}

static kernel_choice triangle_kernel(const record *r, int plan, int64_t cols) {
    if (suits_chunks(r, cols)) return (kernel_choice){"triangle_chunks", r->dtype, SMALL_TRIANGLE, 128};
    const int64_t rows = smaller(r->operand[0].rows, largest_triangle(r, cols));
    kernel_choice choice = column_kernel("triangle_columns", r, rows, cols);
    choice.variant = (plan & (PLAN_LOWER_UNIT | PLAN_UPPER_UNIT)) != 0;
    return choice;
}

static void solve_triangle(stage *s, int plan, int64_t first, stack a, stack x) {
    record r = *s->r;
    const kernel_choice choice = triangle_kernel(&r, plan, x.cols);
    r.operand[0] = a, r.operand[1] = x;
    r.parameter.plan = plan, r.launch.first_row = first;
    add_kernel(s->list, &choice, &r, r.count * divide_up(x.cols, choice.cols));
}

void solve_by_halves(stage *s, int plan, int64_t first, stack a, stack x) {
    if (a.rows <= largest_triangle(s->r, x.cols)) {
        solve_triangle(s, plan, first, a, x);
        return;
    }
    const int64_t half = round_up(a.rows / 2, largest_triangle(s->r, x.cols)), start[] = {0, half},
                  size[] = {half, a.rows - half};
    const int early = (plan & PLAN_UPPER) != 0, late = !early;
    stack solved = part(x, start[early], 0, size[early], x.cols),
          open = part(x, start[late], 0, size[late], x.cols);
    solve_by_halves(s, plan, first + start[early],
                    part(a, start[early], start[early], size[early], size[early]), solved);
    stage_product(s, -1, part(a, start[late], start[early], size[late], size[early]), solved, 1, open);
    solve_by_halves(s, plan, first + start[late], part(a, start[late], start[late], size[late], size[late]),
                    open);
}

/* L^H x = y is solved as L^T conj(x) = conj(y). */
static void list_halves(launch_list *l, const record *r) {
    const stack *a = &r->operand[0];
    int plan = r->parameter.plan;
    stage s = stage_open(l, r);
    stack order, x = stage_sides(&s, true, &order);
    if (plan & PLAN_LOWER) solve_by_halves(&s, plan & (PLAN_LOWER | PLAN_LOWER_UNIT), 0, *a, x);
    if (plan & PLAN_MIRROR && is_complex(r->dtype)) {
        stage_step(&s, STAGE_IN, &(staged){&x, &x, .plan = PLAN_LU | PLAN_CONJUGATE | STAGE_UNSCREENED});
        plan ^= PLAN_CONJUGATE;
    }
    if (plan & PLAN_UPPER)
        solve_by_halves(&s, plan & (PLAN_UPPER | PLAN_UPPER_UNIT), 0,
                        plan & PLAN_MIRROR ? transposed_stack(*a) : *a, x);
    stage_solutions(&s, &x, &order, plan);
}

/* ---- All in one kernel ---- */

static void list_columns(launch_list *l, const record *r) {
    const stack *b = &r->operand[1];
    const kernel_choice choice = column_kernel("substitute_columns", r, b->rows, b->cols);
    const int64_t blocks = divide_up(b->cols, choice.cols);
    if (blocks > 1) stage_open(l, r);
    add_kernel(l, &choice, r, r->count * blocks);
}

/* All warps but one wait for each corner, so many short triangles are best off with few warps each. */
static void list_one_block(launch_list *l, const record *r) {
    const int64_t n = r->operand[0].rows;
    const int warps = n > 256 || r->count <= 2 * MULTIPROCESSORS   ? 16
                      : n > 192 || r->count <= 4 * MULTIPROCESSORS ? 8
                                                                   : 4;
    add_kernel(l, &(kernel_choice){"triangle_block", r->dtype, bucket(n, 256), warps}, r, r->count);
}

/* ---- Choosing ---- */

/* One column of a short triangle is done before a relay's second launch, and many members fill the card
 * anyway. */
static bool suits_one_block(const record *r) {
    enum { ROWS_FOR_EACH = 8, LONGEST = 1024 };
    const int64_t longest = larger(r->dtype == REAMS_FLOAT32 ? 256 : 160,
                                   smaller(r->count, LONGEST / ROWS_FOR_EACH) * ROWS_FOR_EACH);
    return r->operand[1].cols == 1 && r->operand[1].rows <= longest;
}

/* A few columns give the products too little to do. The relay reads a triangle for each. */
static bool suits_relay(const record *r) {
    enum { MOST_BYTES = 400000 };
    const stack *b = &r->operand[1];
    const int64_t unknowns = r->count * b->rows * b->cols;
    return unknowns <= (b->cols == 1 ? INT32_MAX : MOST_BYTES / reams_dtype_size(r->dtype));
}

/* For the widest type, products repay the staging sooner. */
static bool suits_columns(const record *r) {
    return r->operand[0].rows <= TEAM_LARGEST &&
           !(r->dtype == REAMS_COMPLEX128 && suits_chunks(r, r->operand[1].cols));
}

void list_blocked_substitute(launch_list *l, const record *r) {
    lister *list = suits_columns(r)     ? list_columns
                   : suits_one_block(r) ? list_one_block
                   : suits_relay(r)     ? list_substitute_relay
                                        : list_halves;
    list(l, r);
}

fitness blocked_substitute_fit(const record *r) {
    return larger(r->operand[0].rows, r->operand[1].cols) <= INT32_MAX / 16 ? BEST : UNFIT;
}
