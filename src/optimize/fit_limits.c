#include "optimize/fit_limits.h"

#include "ops/derivatives/rules.h"

#include <string.h>

static bool is_among(const node *y, const char *const *names) {
    while (*names && strcmp(*names, y->op->about.name) != 0) names++;
    return *names;
}

/* A divisor that is one number for the whole fit is zero or infinite only where the fit has gone astray. */
bool meets_limits(const node *y, bool *may_be_infinite) {
    static const char *const steep[] = {"sqrt", "power", "asin", "acos", "acosh", "atan2", NULL};
    static const char *const unbounded[] = {"power", "log", "log1p", "exp", "expm1", "sinh", "cosh", NULL};
    static const char *const levelling[] = {"exp", "expm1", "tanh", "atan", "erf", NULL};
    if (!y->out[0]) return false;
    const bool divides =
        !strcmp(y->op->about.name, "divide") && same_form(form_of(y->in[1]), form_of(y->out[0]));
    bool is_given_infinity = false;
    for (int k = 0; k < y->input_count; k++)
        is_given_infinity |= y->in[k] && may_be_infinite[y->in[k]->number];
    may_be_infinite[y->out[0]->number] = is_given_infinity || divides || is_among(y, unbounded);
    return divides || is_among(y, steep) || (is_given_infinity && is_among(y, levelling));
}

/* A forward derivative is the reverse one of a reverse one, so it takes two operations to steer it. */

static void flat_change_backward(graph *g, const node *y, value *const *bar, value **out) {
    (void)y;
    out[0] = except_where(g, isnan_of(g, bar[0]), bar[0]);
}

OPERATION(flat_change) = {
    .signature = "a(*) -> same(*)",
    .view = view_unchanged,
    .backward = flat_change_backward,
    .rule = MOVING,
};

static void flat_backward(graph *g, const node *y, value *const *bar, value **out) {
    (void)y;
    out[0] = APPLY(g, flat_change, NULL, bar[0])->out[0];
}

OPERATION(flat) = {
    .signature = "a(*) -> same(*)",
    .view = view_unchanged,
    .backward = flat_backward,
    .rule = MOVING,
};

value *flat_at_limits(graph *g, value *a) { return APPLY(g, flat, NULL, a)->out[0]; }
