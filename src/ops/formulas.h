/* Operations as functions on a graph's values, in which expansions are written. One with several results
 * gives its node. Axes may count from the end. */
#pragma once
#include "graph/graph.h"

/* ---- Views (views.c). Of a form, only the shape counts. ---- */

value *swap_axes(graph *g, value *a, int32_t axis1, int32_t axis2);
static inline value *transpose(graph *g, value *a) { return swap_axes(g, a, -2, -1); }
value *permute(graph *g, value *a, const int32_t *axes);
value *reshape(graph *g, value *a, const reams_form *form);
value *broadcast(graph *g, value *a, const reams_form *form);

/* An axis of extent 1, which is `axis` where it is there. */
value *insert_axis(graph *g, value *a, int32_t axis);
value *remove_axis(graph *g, value *a, int32_t axis);

/* ---- Parts (parts.c) ---- */

/* `count` entries along an axis, from `start` on; and zeros with those entries set. */
value *slice_by(graph *g, value *a, int32_t axis, int64_t start, int64_t count, int64_t step);
value *pad(graph *g, value *a, int32_t axis, int64_t start, int64_t step, int64_t extent);

static inline value *slice(graph *g, value *a, int32_t axis, int64_t start, int64_t count) {
    return slice_by(g, a, axis, start, count, 1);
}

value *select_index(graph *g, value *a, int32_t axis, int64_t index);

/* The same matrices, with one member on each batch axis along which their memory only repeats them. */
value *distinct_members(graph *g, value *a);

/* Of the last two axes, by the diagonal that is `offset` above the main one. Not even NaN outside a triangle
 * stays. */
value *diagonal(graph *g, value *a, int64_t offset);
value *embed_diagonal(graph *g, value *a, int64_t offset, int64_t rows, int64_t cols);
value *tril(graph *g, value *a, int64_t offset);
value *triu(graph *g, value *a, int64_t offset);

/* ---- New values (constants.c), copies (copy.c) and joins (join.c) ---- */

value *full(graph *g, const reams_form *form, double number);

bool is_filled_with(const node *full, double number);

/* With no axes, and the type of `a`. */
static inline value *number_like(graph *g, const value *a, double number) {
    return full(g, &(reams_form){dtype_of(a)}, number);
}

/* The same for a number that may be another next time, and so is not compiled into a fused kernel. */
typedef struct number_options {
    reams_scalar value;
    int dtype;
} number_options;

extern operation number_operation;
value *add_number(graph *g, reams_dtype dtype, reams_scalar x);

/* Whether it is sure to be one number throughout, other than zero. */
bool is_nonzero_number(const value *v);

/* Identity matrices of that form. */
value *eye(graph *g, const reams_form *form);

/* 0, 1, 2 and so on. */
value *arange(graph *g, reams_dtype dtype, int64_t count);

value *copy(graph *g, value *a);
value *cast(graph *g, value *a, reams_dtype dtype);
value *concatenate(graph *g, int32_t axis, int count, value *const *parts);
value *stack_along(graph *g, int32_t axis, int count, value *const *parts);

/* ---- Arithmetic (arithmetic.c). From here on, inputs broadcast and must be of one type. ---- */

value *add(graph *g, value *a, value *b);
value *subtract(graph *g, value *a, value *b);
value *multiply(graph *g, value *a, value *b);
value *divide(graph *g, value *a, value *b);
value *negative(graph *g, value *a);
value *scale_by(graph *g, value *a, reams_scalar factor);
static inline value *scale(graph *g, value *a, double factor) {
    return scale_by(g, a, (reams_scalar){factor});
}

value *conjugate(graph *g, value *a);
static inline value *adjoint(graph *g, value *a) { return transpose(g, conjugate(g, a)); }

/* The condition may have any type. */
value *where(graph *g, value *condition, value *a, value *b);

/* ---- NumPy's functions of each element (functions.c) ---- */

value *power(graph *g, value *a, value *b);
value *minimum(graph *g, value *a, value *b);
value *maximum(graph *g, value *a, value *b);
value *sqrt_of(graph *g, value *a);
value *exp_of(graph *g, value *a);
value *expm1_of(graph *g, value *a);
value *log_of(graph *g, value *a);
value *log1p_of(graph *g, value *a);
value *sin_of(graph *g, value *a);
value *cos_of(graph *g, value *a);
value *tan_of(graph *g, value *a);
value *asin_of(graph *g, value *a);
value *acos_of(graph *g, value *a);
value *atan_of(graph *g, value *a);
value *sinh_of(graph *g, value *a);
value *cosh_of(graph *g, value *a);
value *tanh_of(graph *g, value *a);
value *asinh_of(graph *g, value *a);
value *acosh_of(graph *g, value *a);
value *atanh_of(graph *g, value *a);
value *sign_of(graph *g, value *a);

/* These take real inputs, */
value *atan2_of(graph *g, value *a, value *b); /* the angle of b + i a */
value *erf_of(graph *g, value *a);
value *floor_of(graph *g, value *a);
value *ceil_of(graph *g, value *a);
value *complex_of(graph *g, value *a, value *b); /* a + i b */

/* and these have real results. */
value *abs_of(graph *g, value *a);
value *real_of(graph *g, value *a);
value *imag_of(graph *g, value *a);

/* ---- Masks, which are int32 ones and zeros (masks.c) ---- */

value *equal(graph *g, value *a, value *b);
value *not_equal(graph *g, value *a, value *b);
value *less(graph *g, value *a, value *b);
value *less_equal(graph *g, value *a, value *b);
value *greater(graph *g, value *a, value *b);
value *greater_equal(graph *g, value *a, value *b);
value *logical_and(graph *g, value *a, value *b);
value *logical_or(graph *g, value *a, value *b);
value *logical_xor(graph *g, value *a, value *b);
value *logical_not(graph *g, value *a);
value *isnan_of(graph *g, value *a);
value *isinf_of(graph *g, value *a);
value *isfinite_of(graph *g, value *a);

/* ---- Reductions (sum.c) and products (matmul.c) ---- */

/* `axes` has a bit for each. */
value *sum_over(graph *g, value *a, unsigned axes, bool keep_axes);
value *mean_over(graph *g, value *a, unsigned axes, bool keep_axes);
value *max_over(graph *g, value *a, unsigned axes, bool keep_axes);
value *min_over(graph *g, value *a, unsigned axes, bool keep_axes);

/* Over the axes along which the form would broadcast to that of `a`. */
value *sum_to(graph *g, value *a, const reams_form *form);

/* Over the last `count` axes, which go. */
value *vector_norm(graph *g, value *a, double p, int count);
value *matmul(graph *g, value *a, value *b);

/* ---- Factorisations and solves ---- */

enum { EIGH_VALUES, EIGH_VECTORS };
node *eigh(graph *g, value *a, reams_triangle triangle);

/* Factors that are only a step towards a solution or a determinant. */
enum { LU_FACTORS, LU_PIVOTS };
node *inner_lu(graph *g, value *a);

/* The same as a user gets them. */
node *lu_factor(graph *g, value *a);

/* The lower factor. */
node *cholesky(graph *g, value *a);

enum { QR_Q, QR_R };
node *qr(graph *g, value *a, reams_qr_mode mode);

enum { SVD_U, SVD_S, SVD_VH };
node *thin_svd(graph *g, value *a);

enum { SLOGDET_SIGN, SLOGDET_LOGARITHM };
node *slogdet(graph *g, value *a);
value *det(graph *g, value *a);

/* Their one output is the solution. */
node *inv(graph *g, value *a);
node *solve_by_cholesky(graph *g, value *factor, value *b, reams_triangle triangle);
node *solve_tridiagonal(graph *g, value *below, value *diagonal, value *above, value *b);
node *substitution(graph *g, value *a, value *b, reams_triangle triangle, reams_transposition form,
                   bool unit_diagonal);

static inline node *solve_triangular(graph *g, value *a, value *b, reams_triangle triangle) {
    return substitution(g, a, b, triangle, REAMS_PLAIN, false);
}

/* These give it alone. */
value *solve(graph *g, value *a, value *b);
value *lu_solve(graph *g, value *lu, value *pivots, value *b, reams_transposition form);

static inline value *substitute(graph *g, value *a, value *b, reams_triangle triangle,
                                reams_transposition form, bool unit_diagonal) {
    return substitution(g, a, b, triangle, form, unit_diagonal)->out[0];
}

/* P b, or else P^T b, where P A = L U has these pivots. */
value *swap_rows(graph *g, value *pivots, value *b, bool undoes);

/* As int32. One that is too large stays invalid. */
value *narrow_pivots(graph *g, value *pivots);

/* ---- For expansions ---- */

/* Zeros for each result that is wanted and for the status, which is what an empty matrix gives. */
static inline void give_zeros(graph *g, const node *y, value **out) {
    for (int k = 0; k < RESULTS; k++)
        if (y->out[k]) out[k] = full(g, form_of(y->out[k]), 0);
}

/* Of two steps in turn: the status of the first that has failed. */
static inline value *first_status(graph *g, value *earlier, value *later) {
    return where(g, earlier, earlier, later);
}

/* The `link` of an operation that mixes only the first axis after its batch. */
static inline void link_all_but_one(const node *y, axis_links *links) {
    for (int32_t axis = 0; axis < ndim_of(y->out[0]); axis++) {
        links->out[0][axis] = (int8_t)(axis == y->batch.ndim ? MIXED : axis);
        for (int k = 0; k < y->input_count; k++) links->in[k][axis] = links->out[0][axis];
    }
}

static inline bool is_empty(const value *a) { return form_size(form_of(a)) == 0; }

extern const char *const dtype_names[];

#define HERMITIAN(type)                                                                                      \
    CHOICE(type, hermitian, "read only the lower triangle, of a symmetric or Hermitian matrix", no_or_yes)

#define SINGULAR "is singular, with a zero pivot at step"
#define NO_EIGENVALUE "did not converge, at eigenvalue"
#define NO_SINGULAR_VALUE "did not converge, at singular value"
