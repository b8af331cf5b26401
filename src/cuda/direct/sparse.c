#include "cuda/direct/sparse.h"

#include "core/form.h"
#include "kernels/block_sparse/block_work.h"
#include "kernels/sparse/solve_state.h"

/* As in kernels/sparse/sweep.h. With no more blocks than can run at once, each sums many tiles into one part.
 */
enum { SWEEP_THREADS = 256, PRODUCT_RESIDENTS = 4, VECTOR_RESIDENTS = 8 };

static void add_sweep(launch_list *l, record *r) {
    const stack *indices = &r->operand[CSR_INDICES];
    int visit = r->parameter.sweep.visit;
    /* The sweeps that run once a solve share a kernel, to save compiling. */
    kernel_choice choice = {"sweep", r->dtype,
                            .sides = indices->data ? (int)reams_dtype_size(indices->dtype) : 0,
                            .variant = visit >= VISIT_STORE ? visit : VISIT_NOTHING};
    int64_t wanted =
        indices->data ? r->operand[CSR_TILES].rows : divide_up(r->operand[CSR_OUTPUT].rows, SWEEP_THREADS);
    int residents = indices->data || visit < VISIT_STORE ? PRODUCT_RESIDENTS : VECTOR_RESIDENTS;
    r->launch.parts = larger(1, smaller(smaller(wanted, MOST_PARTS), residents * l->g->multiprocessors));
    add_kernel(l, &choice, r, r->launch.parts);
}

void list_sweep(launch_list *l, const record *r) {
    const stack *tiles = &r->operand[CSR_TILES];
    record rows = *r;
    if (tiles->cols > 0) {
        rows.operand[CSR_PIECES].data = take_scratch(l, tiles->cols * (int64_t)sizeof(double));
        record pieces = rows;
        pieces.operand[CSR_TILES] = (stack){(tile *)tiles->data + tiles->rows, .rows = tiles->cols};
        pieces.parameter.sweep.flags |= MAKE_PIECES;
        add_sweep(l, &pieces);
    }
    add_sweep(l, &rows);
}

void list_gather(launch_list *l, const record *r) {
    add_kernel(l, &(kernel_choice){"sparse_gather", r->dtype}, r, r->operand[GATHER_TO].rows);
}

void list_gram(launch_list *l, const record *r) {
    add_kernel(l, &(kernel_choice){"sparse_gram", r->dtype}, r, r->operand[CSR_OUTPUT].rows);
}

void list_blocks(launch_list *l, const record *r) {
    const int visit = r->parameter.blocks.visit;
    const block_shape s = visit >= BLOCK_MULTIPLY ? r->parameter.blocks.shape : (block_shape){0};
    if (visit >= SWEEP_PRODUCT) {
        record sweep = *r;
        sweep.launch.parts = larger(1, smaller(divide_up(r->count, 4 * SWEEP_THREADS), MOST_SWEEP_PARTS));
        add_kernel(l, &(kernel_choice){"block_sweep", r->dtype}, &sweep, sweep.launch.parts);
        return;
    }
    kernel_choice choice = {
        "block_items", r->dtype, s.rows, s.cols, s.right_cols, s.right_rows << 8 | s.inner, visit};
    add_kernel(l, &choice, r, r->count * (visit == BLOCK_PAIRS ? pair_tiles(s.cols, s.right_cols) : 1));
}
