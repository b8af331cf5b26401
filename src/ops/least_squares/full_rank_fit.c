#include "ops/least_squares/full_rank_fit.h"

#include "graph/run.h"
#include "ops/derivatives/rules.h"
#include "ops/least_squares/ranked_factors.h"
#include "ops/steps.h"

#include <float.h>
#include <math.h>

typedef struct fit_options {
    reams_dtype dtype;
    double share;
} fit_options;

typedef struct fit {
    value *x, *s;
    value *doubt; /* for each member, zero if its rank is surely full */
} fit;

static value *frobenius_norm(graph *g, value *a) { return vector_norm(g, a, 2, 2); }

/* A decomposition passes over NaN, so a member in doubt does not pay for its values twice. */
static value *unless_in_doubt(graph *g, const fit *f, value *a) {
    return where(g, per_matrix(g, f->doubt), number_like(g, a, NAN), a);
}

/* ---- Single precision, worked in double ---- */

/* The Gram matrix G costs cond(A)^2 of the wider eps. Up to the condition that passes, that is at most a few
 * of the narrower.
 *
 * G - t I has a Cholesky factor only if the least eigenvalue is above t, and the largest is at most the root
 * of |G^2|. */
static fit fit_by_gram(graph *g, value *a, value *b, double share, bool with_values) {
    const double most_condition = 1e5, least = 1.1 * fmax(share, 1 / most_condition);
    value *ah = adjoint(g, a), *gram = is_wide(a) ? matmul(g, a, ah) : matmul(g, ah, a);
    value *largest = sqrt_of(g, frobenius_norm(g, matmul(g, gram, gram)));
    value *threshold = cast(g, per_matrix(g, scale(g, largest, least * least)), dtype_of(a));
    fit f = {.doubt =
                 cholesky(g, subtract(g, gram, multiply(g, threshold, identity_for(g, gram))))->out[INFO]};

    value *factor = cholesky(g, gram)->out[0];
    f.x = solve_by_cholesky(g, factor, is_wide(a) ? b : matmul(g, ah, b), REAMS_LOWER)->out[0];
    if (is_wide(a)) f.x = matmul(g, ah, f.x);
    if (!with_values) return f;
    const node *squares = eigh(g, unless_in_doubt(g, &f, gram), REAMS_LOWER);
    f.s = sqrt_of(g, slice_by(g, squares->out[EIGH_VALUES], -1, cols_of(gram) - 1, cols_of(gram), -1));
    f.doubt = squares->out[INFO];
    return f;
}

/* ---- In the type of the data ---- */

/* R, with Q^H b in the place of b. A few columns go along with A, and then no Q is formed. */
static value *reduce_with_sides(graph *g, value *a, value **b) {
    const int64_t n = cols_of(a), sides = cols_of(*b);
    if (4 * sides > n) {
        const node *factors = qr(g, a, REAMS_QR_REDUCED);
        *b = matmul(g, adjoint(g, factors->out[QR_Q]), *b);
        return factors->out[QR_R];
    }
    value *both = concatenate(g, -1, 2, (value *[]){a, *b});
    value *top = slice(g, qr(g, both, REAMS_QR_R_ONLY)->out[QR_R], -2, 0, n);
    *b = slice(g, top, -1, n, sides);
    return slice(g, top, -1, 0, n);
}

/* The condition of R is at most |R| |R^-1|. */
static fit fit_by_qr(graph *g, value *a, value *b, double share, bool with_values) {
    const double eps = real_dtype(dtype_of(a)) == REAMS_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    fit f = {0};
    value *triangle = NULL;
    if (is_wide(a)) {
        const node *factors = qr(g, adjoint(g, a), REAMS_QR_REDUCED);
        triangle = factors->out[QR_R];
        f.x = matmul(g, factors->out[QR_Q], substitute(g, triangle, b, REAMS_UPPER, REAMS_ADJOINT, false));
    } else {
        triangle = reduce_with_sides(g, a, &b);
        f.x = solve_triangular(g, triangle, b, REAMS_UPPER)->out[0];
    }
    value *inverse = solve_triangular(g, triangle, identity_for(g, triangle), REAMS_UPPER)->out[0];
    value *condition = multiply(g, frobenius_norm(g, triangle), frobenius_norm(g, inverse));
    f.doubt = logical_not(g, less(g, condition, number_like(g, condition, 0.5 / (share + eps))));
    if (!with_values) return f;
    const node *values = thin_svd(g, unless_in_doubt(g, &f, triangle));
    f.s = values->out[SVD_S], f.doubt = values->out[INFO];
    return f;
}

/* ---- The results ---- */

/* With the whole batch, and in the type of the work. */
static value *operand_of(graph *g, const node *y, value *a) {
    reams_form form = y->batch;
    form.shape[form.ndim++] = rows_of(a), form.shape[form.ndim++] = cols_of(a);
    return broadcast(g, cast(g, a, ((const fit_options *)y->options)->dtype), &form);
}

static void expand_fit(graph *g, const node *y, value **out) {
    const fit_options *o = y->options;
    const bool is_vector = y->input_rank[1] == 1, is_widened = o->dtype != y->dtype;
    const reams_dtype real = real_dtype(y->dtype);
    value *a = operand_of(g, y, y->in[0]);
    value *b = operand_of(g, y, is_vector ? insert_axis(g, y->in[1], -1) : y->in[1]);
    fit f = (is_widened ? fit_by_gram : fit_by_qr)(g, a, b, o->share, y->out[FIT_VALUES]);

    value *residuals = NULL;
    if (y->out[FIT_RESIDUALS] && rows_of(a) > cols_of(a))
        residuals = cast(g, sum_residuals(g, matmul(g, a, f.x), b, NULL), real);
    if (f.s) out[FIT_VALUES] = cast(g, f.s, real);
    const node *settled = settle(g, cast(g, f.x, y->dtype), residuals, f.doubt);
    out[FIT_X] = is_vector ? remove_axis(g, settled->out[0], -1) : settled->out[0];
    out[FIT_RESIDUALS] = residuals ? settled->out[1] : full(g, &(reams_form){real}, 0);
    out[FIT_RANK] = full(g, &(reams_form){REAMS_INT64}, (double)smaller(rows_of(a), cols_of(a)));
    out[INFO] = settled->out[INFO];
}

reams_status try_full_rank_fit(const reams_context *ctx, const call *c, reams_dtype dtype, double share) {
    static const operation fit_operation = {.expand = expand_fit};
    const fit_options options = {dtype, share};
    call trial = *c;
    trial.op = &fit_operation, trial.options = &options;
    TRY(run_expansion(ctx, &trial));
    swap_last_provider("trial");
    return REAMS_OK;
}
