#include "cuda/routes.h"

#include "core/work/routes.h"
#include "core/work/tape.h"
#include "cuda/blocked/exponential.h"
#include "cuda/blocked/factors.h"
#include "cuda/blocked/iterations.h"
#include "cuda/blocked/long_columns.h"
#include "cuda/blocked/rank_svd.h"
#include "cuda/blocked/relays.h"
#include "cuda/blocked/spectral.h"
#include "cuda/blocked/trees.h"
#include "cuda/direct/crews.h"
#include "cuda/direct/elements.h"
#include "cuda/direct/factors.h"
#include "cuda/direct/products.h"
#include "cuda/direct/reductions.h"
#include "cuda/direct/sparse.h"
#include "cuda/direct/spectral.h"
#include "cuda/fused/routines.h"
#include "cuda/vendor/cublas_matmul.h"
#include "cuda/vendor/cusolver.h"
#include "cuda/vendor/cusparse_product.h"
#include "cuda/vendor/factors.h"
#include "cuda/vendor/magma.h"
#include "cuda/vendor/tf32.h"

#include <string.h>

typedef struct gpu_route {
    route base;
    fit_rule *fit;
    lister *list;
    int shared_bytes;  /* that the card must give a block */
    bool may_use_tf32; /* see vendor/tf32.h */
    bool (*suits_card)(const gpu *g, const record *r);
} gpu_route;

/* ---- The table ---- */

static fitness always(const record *r) { return (void)r, BEST; }
static fitness if_need_be(const record *r) { return (void)r, ABLE; }

#define ROUTE(...) &(const gpu_route){__VA_ARGS__}.base
#define BY(provider, ...) ROUTE({provider}, __VA_ARGS__)
#define FUSED_BY(provider, ...) ROUTE({provider, .is_fused = true}, __VA_ARGS__)
#define BY_CUSOLVER(...) ROUTE({"cusolver", .waits_for = "cuSOLVER"}, __VA_ARGS__, .may_use_tf32 = true)
#define BY_MAGMA(...) ROUTE({"magma", .waits_for = "MAGMA"}, __VA_ARGS__, .may_use_tf32 = true)

// clang-format off
const route_list gpu_routes[OP_COUNT] = {
    [OP_MAP] =           ROUTES(BY("lane", always, list_map)),
    [OP_FIRST_FAILURE] = ROUTES(BY("lane", always, list_first_failure)),
    [OP_SUM] =           ROUTES(BY("lane", always, list_sum)),
    [OP_ONE_NORM] =      ROUTES(FUSED_BY("lane", one_norm_fit, list_one_norm)),
    [OP_MATMUL] =        ROUTES(BY("lane", lane_product_fit, list_lanes),
                                BY("team", always, list_own_product, .suits_card = beats_cublas),
                                BY("team", if_need_be, list_own_product),
                                BY("cublas", cublas_product_fit, list_cublas_product)),

    [OP_LU] =            ROUTES(BY("lane", lane_fit, list_lanes),
                                BY("team", tall_lu_fit, list_tall_lu),
                                BY("team", lu_team_fit, list_lu_team),
                                BY("relay", lu_relay_fit, list_lu_relay),
                                BY("blocked", panel_fit, list_blocked_lu),
                                BY("cublas", cublas_lu_fit, list_cublas_lu, .may_use_tf32 = true),
                                BY_CUSOLVER(always, list_cusolver_lu),
                                BY_MAGMA(magma_lu_fit, list_magma_lu)),
    [OP_REFACTOR] =      ROUTES(BY("lane", always, list_mending)),
    [OP_CHOLESKY] =      ROUTES(BY("lane", lane_fit, list_lanes),
                                BY("team", factor_fit, list_cholesky_team),
                                BY("relay", cholesky_relay_fit, list_cholesky_relay),
                                BY_CUSOLVER(cusolver_factor_fit, list_cusolver_cholesky)),
    [OP_QR] =            ROUTES(BY("lane", lane_fit, list_lanes),
                                BY("lane", flat_qr_fit, list_flat_qr),
                                BY("tree", qr_tree_fit, list_qr_tree),
                                BY("team", tall_qr_fit, list_tall_qr),
                                BY("team", factor_fit, list_qr_team),
                                BY("team", thin_qr_fit, list_thin_qr),
                                BY("relay", qr_relay_fit, list_qr_relay),
                                BY("blocked", panel_fit, list_blocked_qr),
                                BY_CUSOLVER(cusolver_factor_fit, list_cusolver_qr)),
    [OP_SUBSTITUTE] =    ROUTES(BY("lane", system_lane_fit, list_lanes),
                                BY("team", substitute_team_fit, list_substitute_team),
                                BY("blocked", blocked_substitute_fit, list_blocked_substitute),
                                BY("cublas", cublas_substitute_fit, list_cublas_substitute, .may_use_tf32 = true)),
    [OP_PIVOT_PRODUCT] = ROUTES(BY("lane", always, list_pivot_product)),
    [OP_SOLVE] =         ROUTES(FUSED_BY("lane", system_lane_fit, list_lanes),
                                FUSED_BY("team", factor_fit, list_lu_team),
                                FUSED_BY("team", paged_fit, list_paged_team, .shared_bytes = PAGED_BYTES)),
    [OP_INVERSE] =       ROUTES(FUSED_BY("lane", lane_fit, list_lanes),
                                FUSED_BY("team", factor_fit, list_inverse_team),
                                FUSED_BY("team", paged_fit, list_paged_team, .shared_bytes = PAGED_BYTES)),
    [OP_DETERMINANT] =   ROUTES(FUSED_BY("lane", lane_fit, list_lanes),
                                FUSED_BY("team", factor_fit, list_lu_team)),

    [OP_EIGH] =          ROUTES(BY("lane", lane_fit, list_lanes),
                                BY("team", team_fit, list_eigh_team),
                                BY("blocked", blocked_spectrum_fit, list_blocked_spectrum),
                                BY_CUSOLVER(always, list_cusolver_eigh),
                                BY_MAGMA(magma_eigh_fit, list_magma_eigh)),
    [OP_PENCIL] =        ROUTES(FUSED_BY("team", pencil_team_fit, list_pencil_team)),
    [OP_EIG] =           ROUTES(BY("team", eig_team_fit, list_eig_team),
                                BY_CUSOLVER(always, list_cusolver_eig)),
    [OP_SVD] =           ROUTES(BY("lane", svd_lane_fit, list_lanes),
                                BY("team", svd_team_fit, list_svd_team),
                                FUSED_BY("team", tall_svd_fit, list_tall_svd),
                                BY("blocked", blocked_spectrum_fit, list_blocked_spectrum),
                                BY_CUSOLVER(cusolver_svd_fit, list_cusolver_svd)),
    [OP_POLAR] =         ROUTES(BY("lane", polar_lane_fit, list_lanes)),
    [OP_ITERATION] =     ROUTES(FUSED_BY("iteration", iteration_fit, list_iteration, .suits_card = suits_iteration)),
    [OP_LSTSQ] =         ROUTES(FUSED_BY("team", tall_lstsq_fit, list_tall_lstsq),
                                FUSED_BY("tree", lstsq_tree_fit, list_lstsq_tree)),
    [OP_FIT_COLUMNS] =   ROUTES(FUSED_BY("lane", column_fit, list_column_fits)),
    [OP_RANK_SVD] =      ROUTES(FUSED_BY("team", rank_svd_fit, list_rank_svd)),
    [OP_SPECTRAL] =      ROUTES(BY("lane", many_columns_fit, list_many_columns),
                                BY("lane", long_columns_fit, list_long_columns),
                                BY("lane", always, list_spectral_step)),
    [OP_EXPM] =          ROUTES(BY("lane", lane_fit, list_lanes),
                                BY("team", expm_team_fit, list_expm_team),
                                ROUTE({"blocked", .waits_for = "a loop on the host"}, blocked_expm_fit, list_blocked_expm)),
    [OP_CHOLESKY_INVERSE] = ROUTES(FUSED_BY("team", cholesky_inverse_fit, list_cholesky_inverse)),
    [OP_REFLECTORS] =    ROUTES(FUSED_BY("blocked", reflectors_fit, list_reflectors)),
    [OP_LDL_SOLVE] =     NO_ROUTES,
    [OP_LU_PARTS] =      NO_ROUTES,

    [OP_LDL] =           ROUTES(BY("blocked", ldl_by_blocks_fit, list_ldl_by_blocks, .suits_card = suits_ldl_by_blocks),
                                BY("team", always, list_crews)),
    [OP_UNPACK_LDL] =    ROUTES(BY("team", always, list_crews)),
    [OP_UNPACK_LU] =     ROUTES(BY("blocked", lu_parts_fit, list_lu_parts),
                                BY("team", always, list_unpacking_crews)),
    [OP_SWAP_ROWS] =     ROUTES(BY("team", always, list_row_gathering)),
    [OP_SEMIDEFINITE] =  ROUTES(BY("team", always, list_crews)),
    [OP_TRIDIAGONAL] =   ROUTES(BY("team", always, list_crews)),

    [OP_SPARSE_GATHER] = ROUTES(BY("tile", always, list_gather)),
    [OP_SPARSE_GRAM] =   ROUTES(BY("tile", always, list_gram)),
    [OP_SWEEP] =         ROUTES(BY("tile", always, list_sweep),
                                BY("cusparse", cusparse_fit, list_cusparse_product)),
    [OP_BLOCKS] =        ROUTES(BY("tile", always, list_blocks)),
};
// clang-format on

fitness gpu_fit(const reams_context *ctx, const route *way, const record *r) {
    const gpu_route *own = (const gpu_route *)way;
    if (own->suits_card && !own->suits_card(gpu_of(ctx), r)) return UNFIT;
    return own->shared_bytes <= gpu_of(ctx)->shared_limit ? own->fit(r) : UNFIT;
}

reams_status check_gpu_provider(const reams_context *ctx, const char *name) {
    for (vendor which = 0; which < VENDOR_COUNT; which++)
        if (!strcmp(name, vendor_name(which))) return require_vendor(gpu_of(ctx), which);
    return REAMS_OK;
}

/* ---- Following a route ---- */

/* Vendors' routines count in 32 bits. Cholesky and substitution have good routes without them. */
static reams_status check_size(const record *r) {
    const bool is_limited =
        r->op == OP_LU || r->op == OP_QR || r->op == OP_EIGH || r->op == OP_SVD || r->op == OP_EIG;
    const stack *a = &r->operand[0];
    if (!is_limited || fits_32_bits(a)) return REAMS_OK;
    return refuse("a GPU cannot decompose a %lld x %lld matrix: the limit is 2^31 - 1 elements; use the CPU",
                  a->rows, a->cols);
}

/* The caller closes the list, whatever the status. */
static reams_status list_route(const reams_context *ctx, const route *way, const record *r, launch_list *l) {
    const gpu_route *own = (const gpu_route *)way;
    open_list(l, gpu_of(ctx));
    TRY(check_size(r));
    if (own->may_use_tf32)
        list_in_full_precision(l, own->list, r);
    else
        own->list(l, r);
    return l->status;
}

reams_status gpu_run(const reams_context *ctx, const route *way, const record *r) {
    launch_list l;
    visit v;
    TRY(gpu_enter(gpu_of(ctx), &v));
    reams_status status = list_route(ctx, way, r, &l);
    if (status == REAMS_OK) status = run_list(ctx, &l);
    close_list(&l);
    gpu_leave(&v);
    return status;
}

static reams_status load_for_tape(const reams_context *ctx, const tape *t, bool for_graph) {
    kernel_set missing = {ctx};
    for (int64_t i = 0; i < t->routine_count; i++) TRY(want_routine(&missing, t->routines[i]));
    for (int64_t i = 0; i < t->count; i++) {
        const record *r = &t->records[i];
        const route *way = NULL;
        launch_list l;
        TRY(require_route(ctx, r, for_graph, &way));
        reams_status status = list_route(ctx, way, r, &l);
        if (status == REAMS_OK) status = gather_needs(&l, &missing);
        close_list(&l);
        TRY(status);
    }
    return load_kernels(&missing);
}

reams_status gpu_load(const reams_context *ctx, const tape *t, bool for_graph) {
    visit v;
    TRY(gpu_enter(gpu_of(ctx), &v));
    reams_status status = load_for_tape(ctx, t, for_graph);
    gpu_leave(&v);
    return status;
}

reams_status gpu_measure_scratch(const reams_context *ctx, const route *way, const record *r,
                                 int64_t *bytes) {
    launch_list l;
    reams_status status = list_route(ctx, way, r, &l);
    if (status == REAMS_OK) *bytes = scratch_to_run(&l);
    close_list(&l);
    return status;
}
