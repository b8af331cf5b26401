/* The derivatives of f(A) along Hermitian directions, after Daleckii and Krein. In the basis of A's
 * eigenvectors,
 *
 *   D^k f[E_1, ..., E_k]_ab = the sum of f[w_a, w_i, ..., w_j, w_b] (E_1)_ai ... (E_k)_jb
 *
 * over the inner indices and every order of the directions. That is an operation whose derivative is the same
 * with one more direction. So the eigenvectors are never differentiated, and eigenvalues may repeat. */
#include "ops/derivatives/rules.h"
#include "ops/matrix_function.h"

#include <string.h>

/* A stands only for what is differentiated: the work is done with its eigenvalues and eigenvectors. */
enum { A, W, V, DIRECTIONS };

/* The function itself; or the projector on the eigenvalues below its floor, or below the largest. */
typedef enum function_part { WHOLE, BELOW_FLOOR, BELOW_TOP } function_part;

typedef struct change_options {
    function_options function;
    int64_t part; /* a function_part */
} change_options;

extern operation function_change_operation;

static value *change_along(graph *g, const function_options *o, function_part part, int count,
                           value *const *inputs) {
    if (count - DIRECTIONS > MOST_ORDER)
        return fail_graph(g, refuse("matrix_function has derivatives up to order %d", MOST_ORDER));
    return add_node(g, &function_change_operation, &(change_options){*o, part}, count, inputs)->out[0];
}

static value *largest_of(graph *g, value *w) { return slice(g, w, -1, cols_of(w) - 1, 1); }

/* Where atol and rtol give none, it is below everything. */
static value *floor_for(graph *g, const function_options *o, value *largest) {
    if (!may_have_floor(o)) return NULL;
    value *given =
        plus_number(g, scale(g, maximum(g, largest, number_like(g, largest, 0)), o->rtol), o->atol);
    return where(g, given, given, number_like(g, given, -INFINITY));
}

/* ---- The sum, with an axis for each index ---- */

typedef struct chain {
    floored_function f;
    int order;
    value *w, *directions[MOST_ORDER];
    int64_t first_row, rows; /* of the result */
} chain;

/* Moves the last `rank` axes to those of the indices from `index` on. */
static value *at_index(graph *g, const chain *c, value *a, int rank, int index) {
    if (index == 0) a = slice(g, a, -rank, c->first_row, c->rows);
    for (int k = 0; k < index; k++) a = insert_axis(g, a, -rank - 1);
    for (int k = index + rank; k <= c->order; k++) a = insert_axis(g, a, -1);
    return a;
}

/* The products from this index on, in every order of the directions that are not yet used. */
static value *products_from(graph *g, const chain *c, int index, unsigned used) {
    value *sum = NULL;
    for (int k = 0; k < c->order; k++) {
        if (used >> k & 1) continue;
        value *factor = at_index(g, c, c->directions[k], 2, index);
        sum = plus(g, sum,
                   index + 1 < c->order ? multiply(g, factor, products_from(g, c, index + 1, used | 1U << k))
                                        : factor);
    }
    return sum;
}

/* A row has n^order terms, so those of a large matrix go a few at a time. */
static value *sum_rows(graph *g, chain c) {
    enum { MOST_TERMS = 1 << 19 };
    if (c.order > 1 && c.rows > 1 && (double)c.rows * pow((double)cols_of(c.w), c.order) > MOST_TERMS) {
        chain rest = c;
        c.rows /= 2, rest.first_row += c.rows, rest.rows -= c.rows;
        value *first = sum_rows(g, c);
        return concatenate(g, -2, 2, (value *[]){first, sum_rows(g, rest)});
    }
    value *points[MOST_ORDER + 1];
    for (int index = 0; index <= c.order; index++) points[index] = at_index(g, &c, c.w, 1, index);
    value *terms = times(g, products_from(g, &c, 0, 0), divided_difference(g, &c.f, c.order, points));
    const unsigned inner = axis_bit(terms, -1) - axis_bit(terms, -c.order);
    return inner ? sum_over(g, terms, inner, false) : terms;
}

static void expand_change(graph *g, const node *y, value **out) {
    const change_options *o = y->options;
    const int order = y->input_count - DIRECTIONS;
    value *v = y->in[V], *w = cast(g, y->in[W], REAMS_FLOAT64);
    value *floor = o->part == BELOW_TOP
                       ? subtract(g, largest_of(g, w), cast(g, resolution_of(g, y->in[W]), REAMS_FLOAT64))
                       : floor_for(g, &o->function, largest_of(g, w));
    if (order == 0) {
        out[0] = matmul(g, times(g, v, per_column(g, less(g, w, floor))), adjoint(g, v));
        return;
    }
    if (!takes_negative_values(&o->function)) { /* what rounding has made negative is zero */
        value *clamped = maximum(g, w, number_like(g, w, 0));
        w = floor ? where(g, isinf_of(g, floor), clamped, w) : clamped;
    }
    for (int k = 0; k < order; k++) floor = per_row(g, floor);
    chain c = {{&o->function, floor, o->part != WHOLE}, order, w, .rows = cols_of(w)};
    for (int k = 0; k < order; k++) c.directions[k] = into_basis(g, v, y->in[DIRECTIONS + k]);
    out[0] = out_of_basis(g, v, sum_rows(g, c));
}

/* ---- Rules ---- */

static value *inner_product(graph *g, value *a, value *b) {
    return per_row(g, real_of(g, sum_along(g, sum_along(g, multiply(g, conjugate(g, a), b), -1), -1)));
}

/* The gradient of the largest eigenvalue, or of the mean of those that tie for it. */
static value *gradient_of_largest(graph *g, const function_options *o, value *const *inputs) {
    value *projector =
        subtract(g, identity_for(g, inputs[A]), change_along(g, o, BELOW_TOP, DIRECTIONS, inputs));
    return over(g, projector, per_row(g, stop_gradient(g, inner_product(g, projector, projector))));
}

/* The floor moves with the largest eigenvalue, and f(floor) with it. */
static value *through_floor(graph *g, const function_options *o, int count, value *const *inputs,
                            value *bar) {
    const double p = exponent_of(o);
    value *top = gradient_of_largest(g, o, inputs);
    value *largest = inner_product(g, top, mirror_triangle(g, inputs[A], REAMS_LOWER)),
          *floor = floor_for(g, o, largest);
    value *raises = logical_and(g, less(g, slice(g, inputs[W], -1, 0, 1), floor),
                                greater(g, largest, number_like(g, largest, 0)));
    value *rate =
        only_where(g, raises, scale(g, to_the(g, floor, p - 1), o->rtol * (o->f == REAMS_LOG ? 1 : p)));
    value *weight = inner_product(g, bar, change_along(g, o, BELOW_FLOOR, count, inputs));
    return times(g, top, per_row(g, multiply(g, rate, weight)));
}

/* tr(G D^k f[E_1, ..., E_k]) is symmetric in G and the directions. `inputs` has room for one more. */
static value *gradient_of_matrix(graph *g, const change_options *o, int count, value **inputs, value *bar) {
    inputs[count] = bar;
    value *whole = change_along(g, &o->function, o->part, count + 1, inputs);
    if (o->part == WHOLE && may_have_floor(&o->function) && o->function.rtol > 0)
        whole = add(g, whole, through_floor(g, &o->function, count, inputs, bar));
    return fold_into_triangle(g, whole, REAMS_LOWER);
}

static void change_backward(graph *g, const node *y, value *const *bar, value **out) {
    const change_options *o = y->options;
    const int count = y->input_count;
    value *inputs[DIRECTIONS + MOST_ORDER + 1], *direction = hermitian_part(g, bar[0]);
    memcpy((void *)inputs, (const void *)y->in, (size_t)count * sizeof(value *));
    out[A] = gradient_of_matrix(g, o, count, inputs, direction);
    for (int k = DIRECTIONS; k < count; k++) {
        inputs[k] = direction;
        out[k] = change_along(g, &o->function, o->part, count, inputs);
        inputs[k] = y->in[k];
    }
}

OPERATION(function_change) = {
    .signature = "a(n,n), w:real(n), v(n,n), direction(n,n), ... -> change(n,n)",
    .options_bytes = sizeof(change_options),
    .expand = expand_change,
    .backward = change_backward,
};

void function_backward(graph *g, const node *y, value *const *bar, value **out) {
    const function_options *o = y->options;
    if (o->f == REAMS_POWER && o->p == 0) return;
    const node *pairs = eigh(g, y->in[0], REAMS_LOWER);
    value *inputs[DIRECTIONS + 1] = {
        y->in[0], pairs->out[EIGH_VALUES],
        undetermined_where(g, per_matrix(g, y->out[INFO]), pairs->out[EIGH_VECTORS])};
    out[0] = gradient_of_matrix(g, &(change_options){*o}, DIRECTIONS, inputs, hermitian_part(g, bar[0]));
}
