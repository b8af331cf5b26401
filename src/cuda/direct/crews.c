#include "cuda/direct/crews.h"

#include "core/form.h"
#include "cuda/staging/staging.h"
#include "kernels/crew/crew_room.h"

enum { WARP = 32, LEAST_BLOCK = 64, LARGEST_BLOCK = 1024 };

/* A tridiagonal system shares out only its right-hand sides, but a long one takes a warp if the card has
 * enough, and so waits for no other's memory. Elsewhere a warp has about two rows a thread, and a block
 * sixteen entries. */
static int threads_for(const record *r) {
    enum { FEW = 4, FULL_CARD = 4096 };
    const stack *a = &r->operand[0];
    const int64_t side = smaller(r->op == OP_TRIDIAGONAL ? a->cols : larger(a->rows, a->cols), LARGEST_BLOCK);
    const bool takes_lines = r->op == OP_TRIDIAGONAL || r->op == OP_SEMIDEFINITE;
    const int64_t threads = side <= FEW    ? 1
                            : side <= WARP ? side / 2
                            : takes_lines  ? side
                                           : a->rows * a->cols / 16;
    const bool is_long = r->op == OP_TRIDIAGONAL && a->rows > WARP && r->count <= FULL_CARD;
    return bucket(smaller(threads, LARGEST_BLOCK), side > WARP || is_long ? WARP : 1);
}

/* A crew's scalars on the chip, or 0 if they do not fit. Blocks come in few sizes, so that kernels are few.
 * The largest is for long chains of steps in a small batch. */
static int room_for(const gpu *g, const record *r, int threads) {
    static const int block_bytes[] = {16 << 10, 24 << 10, 36 << 10, 60 << 10, 144 << 10};
    const bool may_fill =
        r->op == OP_TRIDIAGONAL && r->count <= g->multiprocessors && g->shared_limit > 150 << 10;
    int64_t needed = crew_work(r->op, r->operand[0].rows);
    EACH(k, RECORD_OPERANDS) needed += room_on_chip(r, k);
    for (const int *bytes = block_bytes; bytes < block_bytes + COUNT_OF(block_bytes) - !may_fill; bytes++) {
        const int room = *bytes / (int)(larger(LEAST_BLOCK / threads, 1) * reams_dtype_size(r->dtype));
        if (needed <= room) return room;
    }
    return 0;
}

/* Off the chip, a crew past the end of the batch must leave at once, and so cannot share its warp. */
void list_crews(launch_list *l, const record *r) {
    kernel_choice choice = {"crews", r->dtype, threads_for(r), .variant = (int)r->op};
    record own = *r;
    const int64_t work = crew_work(r->op, r->operand[0].rows);
    choice.cols = room_for(l->g, r, choice.rows);
    if (choice.cols) {
        EACH(k, RECORD_OPERANDS) choice.wanted |= (room_on_chip(r, k) > 0) << k;
    } else {
        if (choice.rows > 1) choice.rows = (int)larger(choice.rows, WARP);
        if (work) own.operand[CREW_WORK_OPERAND] = stage_new(&(stage){l, r}, r->dtype, work, 1);
    }
    add_kernel(l, &choice, &own, r->count);
}

/* ---- LDL of a few large matrices ---- */

static int64_t blocks_for_ldl(const gpu *g, const record *r) {
    enum { ROWS_EACH = 8 };
    return smaller(g->multiprocessors / r->count, r->operand[0].rows / ROWS_EACH);
}

bool suits_ldl_by_blocks(const gpu *g, const record *r) {
    enum { LARGEST = 1 << 18 }; /* it counts its turns in 32 bits */
    return g->runs_blocks_together && blocks_for_ldl(g, r) > 1 && r->operand[0].rows <= LARGEST;
}

/* A small matrix would not repay the meetings of its blocks. */
fitness ldl_by_blocks_fit(const record *r) {
    enum { SMALL = 700 << 10 };
    return r->operand[0].rows * r->operand[0].cols * reams_dtype_size(r->dtype) > SMALL ? BEST : ABLE;
}

void list_ldl_by_blocks(launch_list *l, const record *r) {
    enum { BOARD = 3, BY_COLUMNS, BOARD_ROWS = 32 };
    const int64_t n = r->operand[0].rows;
    stage s = {l, r};
    record own = *r;
    own.operand[BOARD] = stage_new(&s, REAMS_INT32, BOARD_ROWS, 1);
    own.operand[BY_COLUMNS] = stage_new(&s, r->dtype, n, n);
    own.operand[CREW_WORK_OPERAND] =
        stage_new(&s, r->dtype, n * (LDL_PENDING_BYTES / reams_dtype_size(r->dtype)), 2);
    own.launch.parts = blocks_for_ldl(l->g, r);
    clear_stack(l, r, own.operand[BOARD]);
    add_kernel(l, &(kernel_choice){"ldl_by_blocks", r->dtype, .blocks_run_together = true}, &own,
               r->count * own.launch.parts);
}

/* ---- Copies ---- */

/* They only copy, so they stay off the chip, with a few entries for each thread. */
void list_unpacking_crews(launch_list *l, const record *r) {
    enum { ENTRIES_EACH = 8 };
    const int64_t entries = r->operand[0].rows * r->operand[0].cols;
    const int64_t threads = smaller(entries / ENTRIES_EACH, LARGEST_BLOCK);
    add_kernel(
        l, &(kernel_choice){"crews", r->dtype, bucket(threads, entries > 2 ? 2 : 1), .variant = (int)r->op},
        r, r->count);
}

void list_row_gathering(launch_list *l, const record *r) {
    enum { SWAPPED = 2, MOST_ROW_BITS = 8, BLOCK_ENTRIES = 8192 };
    const stack *swapped = &r->operand[SWAPPED];
    record own = *r;
    int bits = MOST_ROW_BITS;
    while (bits > 0 && swapped->cols > BLOCK_ENTRIES >> bits) bits--;
    own.launch.row_bits = bits;
    add_kernel(l, &(kernel_choice){"gather_rows", r->dtype}, &own,
               divide_up(r->count * swapped->rows, 1 << bits));
}
