#include "ops/derivatives/lyapunov.h"

#include "ops/derivatives/rules.h"

enum { H, W, V, C };

/* Solves w_i t_i = y_i - c, with c such that the t_i add up to zero. Only w_0 may be zero. */
static value *balance_turns(graph *g, value *w, value *y) {
    const int64_t n = cols_of(w);
    value *least = slice(g, w, -1, 0, 1), *others = slice(g, w, -1, 1, n - 1);
    value *excess = subtract(g, slice(g, y, -1, 1, n - 1), slice(g, y, -1, 0, 1));
    value *weight = plus_number(g, sum_along(g, divide(g, least, others), -1), 1);
    weight = if_resolved(g, weight, rounding_of(g, number_like(g, w, 1)));
    value *first = per_row(g, negative(g, divide(g, sum_along(g, divide(g, excess, others), -1), weight)));
    return concatenate(g, -1, 2,
                       (value *[]){first, divide(g, add(g, excess, multiply(g, least, first)), others)});
}

static void lyapunov_by_eigenvectors(graph *g, const node *y, value **out) {
    value *w = y->in[W], *c = into_basis(g, y->in[V], y->in[C]), *x = NULL;
    value *sums = if_resolved(g, add(g, per_row(g, w), per_column(g, w)), per_row(g, resolution_of(g, w)));
    if (*(const lyapunov_space *)y->options == ALL_MATRICES) {
        x = over(g, c, sums);
    } else {
        x = divide_off_diagonal(g, skew_part(g, c), sums);
        if (is_complex(y->dtype)) {
            value *phases = balance_turns(g, w, scale(g, imag_of(g, diagonal(g, c, 0)), 0.5));
            x = add(g, x, diagonal_matrix(g, imaginary(g, phases), y->dtype));
        }
    }
    out[0] = out_of_basis(g, y->in[V], x);
}

/* The equation is its own adjoint, and dX solves it for dC - dH X - X dH. */
static void lyapunov_backward(graph *g, const node *y, value *const *bar, value **out) {
    const lyapunov_operator h = {y->in[H], y->in[W], y->in[V]};
    value *x_adjoint = adjoint(g, y->out[0]);
    out[C] = solve_lyapunov(g, &h, bar[0], *(const lyapunov_space *)y->options);
    out[H] = negative(g, add(g, matmul(g, out[C], x_adjoint), matmul(g, x_adjoint, out[C])));
}

OPERATION(lyapunov) = {
    .signature = "h(n,n), w:real(n), v(n,n), c(n,n) -> x(n,n)",
    .options_bytes = sizeof(lyapunov_space),
    .expand = lyapunov_by_eigenvectors,
    .backward = lyapunov_backward,
};

lyapunov_operator lyapunov_operator_of(graph *g, value *h) {
    const node *pairs = eigh(g, h, REAMS_LOWER);
    return (lyapunov_operator){h, pairs->out[EIGH_VALUES], pairs->out[EIGH_VECTORS]};
}

value *solve_lyapunov(graph *g, const lyapunov_operator *h, value *c, lyapunov_space space) {
    return APPLY(g, lyapunov, &space, h->h, h->w, h->v, c)->out[0];
}
