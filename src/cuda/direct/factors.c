#include "cuda/direct/factors.h"

/* The largest complex128 matrices would fill all of a multiprocessor's registers. */
static bool outgrows_registers(const record *r) {
    return r->dtype == REAMS_COMPLEX128 && larger(r->operand[0].rows, r->operand[0].cols) > TEAM_LARGEST / 2;
}

fitness factor_fit(const record *r) { return outgrows_registers(r) ? UNFIT : team_fit(r); }

/* The largest teams pad a thin matrix so much that panels are quicker, once a batch repays their launches. */
fitness lu_team_fit(const record *r) {
    enum { MANY = 1024 };
    const fitness fit = factor_fit(r);
    const int64_t steps = smaller(r->operand[0].rows, r->operand[0].cols);
    const bool is_thin = side_of(r) > TEAM_LARGEST / 2 && steps <= (r->dtype == REAMS_FLOAT32 ? 24 : 36);
    return fit && is_thin && r->count >= MANY ? ABLE : fit;
}

/* It substitutes for this many sides at once. For more, products are faster. */
fitness paged_fit(const record *r) {
    enum { PAGE = 32 };
    return !outgrows_registers(r) || !team_fit(r) ? UNFIT : sides_of(r) <= PAGE ? BEST : ABLE;
}

static int sides_at_once(const record *r) { return bucket(smaller(sides_of(r), 8), 1); }

void list_lu_team(launch_list *l, const record *r) { list_team(l, r, "lu_team", sides_at_once(r)); }
void list_inverse_team(launch_list *l, const record *r) { list_team(l, r, "inverse_team", 1); }
void list_paged_team(launch_list *l, const record *r) { list_team(l, r, "paged_team", sides_at_once(r)); }
void list_cholesky_team(launch_list *l, const record *r) { list_team(l, r, "cholesky_team", 1); }

/* A team gives each row a thread, and takes its columns a few at a time. That beats threads for each column
 * only where there is one, or the whole system is tiny. */
fitness substitute_team_fit(const record *r) {
    if (!factor_fit(r)) return UNFIT;
    const int order = bucket(r->operand[0].rows, TEAM_LEAST), sides = sides_of(r);
    const int64_t row_bytes = order * reams_dtype_size(r->dtype);
    const bool gains = sides == 1 ? order <= (r->dtype == REAMS_FLOAT32 ? 64 : 32) : sides * row_bytes <= 512;
    return gains ? BEST : ABLE;
}

void list_substitute_team(launch_list *l, const record *r) {
    list_team(l, r, "substitute_team", sides_at_once(r));
}

/* The smallest would leave most of a team idle. */
fitness cholesky_inverse_fit(const record *r) { return side_of(r) > TEAM_LEAST / 2 ? factor_fit(r) : UNFIT; }
void list_cholesky_inverse(launch_list *l, const record *r) { list_team(l, r, "cholesky_inverse_team", 1); }

void list_qr_team(launch_list *l, const record *r) { list_team(l, r, "qr_team", 1); }

/* ---- A few columns ---- */

enum { MOST_COLS = 16, MOST_BYTES = 32 << 10 }; /* a warp's share of the chip */

static kernel_choice tall_lu_kernel(const record *r) {
    return (kernel_choice){"lu_tall", r->dtype, bucket(r->operand[0].rows, 32),
                           bucket(r->operand[0].cols, 2)};
}

/* A warp holds the whole matrix in its registers. More than 64 entries a thread are slow in any type. */
fitness tall_lu_fit(const record *r) {
    enum { FEW_ROWS = 16, MOST_ROWS = 512, REGISTER_BYTES = 16 << 10 };
    const stack *a = &r->operand[0];
    if (a->rows <= larger(FEW_ROWS, 2 * a->cols) || a->rows > MOST_ROWS || a->cols > MOST_COLS) return UNFIT;
    const kernel_choice k = tall_lu_kernel(r);
    return k.rows * k.cols * larger(reams_dtype_size(r->dtype), 8) <= REGISTER_BYTES ? BEST : UNFIT;
}

void list_tall_lu(launch_list *l, const record *r) {
    const kernel_choice k = tall_lu_kernel(r);
    add_kernel(l, &k, r, r->count);
}

fitness tall_qr_fit(const record *r) {
    enum { FEW_ROWS = 32, LARGE_Q = 160, FULL_CARD = 1024 };
    const stack *a = &r->operand[0];
    if (a->rows <= FEW_ROWS || a->rows > MOST_BYTES || a->cols < 1 || a->cols > MOST_COLS) return UNFIT;
    if (bucket(a->rows, 64) * bucket(a->cols, 4) * reams_dtype_size(r->dtype) > MOST_BYTES) return UNFIT;
    const bool has_large_q = r->operand[1].data && r->operand[1].cols > LARGE_Q; /* for one warp to write */
    return has_large_q && r->count < FULL_CARD ? ABLE : BEST;
}

void list_tall_qr(launch_list *l, const record *r) {
    const stack *a = &r->operand[0];
    add_kernel(l, &(kernel_choice){"qr_tall", r->dtype, bucket(a->rows, 64), bucket(a->cols, 4)}, r,
               r->count);
}
