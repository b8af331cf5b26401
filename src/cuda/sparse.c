#include "cuda/sparse.h"

#include "core/form.h"
#include "cuda/kernels.h"
#include "kernels/solve_state.h"

/* As in kernels/gpu/sweep.h. With no more blocks than can run at once, each sums many tiles into one part. */
enum { SWEEP_THREADS = 256, PRODUCT_RESIDENTS = 4, VECTOR_RESIDENTS = 8 };

static reams_status launch_sweep(const reams_context *ctx, record *r) {
    const stack *indices = &r->operand[CSR_INDICES];
    int visit = (int)r->parameter[SWEEP_VISIT];
    /* The sweeps that run once a solve share a kernel, to save compiling. */
    kernel_choice choice = {"sweep", r->dtype,
                            .sides = indices->data ? (int)reams_dtype_size(indices->dtype) : 0,
                            .variant = visit >= VISIT_STORE ? visit : VISIT_NOTHING};
    int64_t wanted =
        indices->data ? r->operand[CSR_TILES].rows : divide_up(r->operand[CSR_OUTPUT].rows, SWEEP_THREADS);
    int residents = indices->data || visit < VISIT_STORE ? PRODUCT_RESIDENTS : VECTOR_RESIDENTS;
    r->whole = larger(1, smaller(smaller(wanted, MOST_PARTS), residents * gpu_of(ctx)->multiprocessors));
    return launch_kernel(ctx, &choice, r, r->whole);
}

static reams_status run_sweep(const reams_context *ctx, const record *r) {
    const stack *tiles = &r->operand[CSR_TILES];
    int64_t bytes = tiles->cols * (int64_t)sizeof(double);
    record rows = *r;
    if (bytes == 0) return launch_sweep(ctx, &rows);

    TRY(memory_allocate(ctx, bytes, SCRATCH, &rows.operand[CSR_PIECES].data));
    record pieces = rows;
    pieces.operand[CSR_TILES] = (stack){(tile *)tiles->data + tiles->rows, .rows = tiles->cols};
    pieces.parameter[SWEEP_FLAGS] = (int)r->parameter[SWEEP_FLAGS] | MAKE_PIECES;
    reams_status status = launch_sweep(ctx, &pieces);
    if (status == REAMS_OK) status = launch_sweep(ctx, &rows);
    scratch_free(ctx, rows.operand[CSR_PIECES].data, bytes);
    return status;
}

static fitness tile_fit(const reams_context *ctx, const record *r) {
    return (void)ctx, is_sparse(r->op) ? BEST : UNFIT;
}

static reams_status run_tile(const reams_context *ctx, const record *r) {
    switch (r->op) {
    case OP_SPARSE_GATHER:
        return launch_kernel(ctx, &(kernel_choice){"sparse_gather", r->dtype}, r, r->operand[GATHER_TO].rows);
    case OP_SPARSE_GRAM:
        return launch_kernel(ctx, &(kernel_choice){"sparse_gram", r->dtype}, r, r->operand[CSR_OUTPUT].rows);
    default: return run_sweep(ctx, r);
    }
}

const provider tile_provider = {"tile", tile_fit, run_tile};
