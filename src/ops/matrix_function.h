/* A function of Hermitian matrices, and its derivatives. */
#pragma once
#include "graph/graph.h"

#include <math.h>

typedef struct function_options {
    int f;
    double p, atol, rtol;
} function_options;

static inline bool may_have_floor(const function_options *o) {
    return o->f != REAMS_EXP && (o->atol > 0 || o->rtol > 0);
}

/* Of a power or a root. For a logarithm, f' goes as if it were 0. */
static inline double exponent_of(const function_options *o) {
    return o->f == REAMS_POWER ? o->p : o->f == REAMS_SQRT ? 0.5 : 0;
}

static inline bool takes_negative_values(const function_options *o) {
    return o->f == REAMS_EXP || (o->f == REAMS_POWER && o->p == floor(o->p));
}

enum { MOST_ORDER = 6 };

/* Above the floor, if that is not NULL, the function is f, and below it f(floor). Or it is the step from 1
 * below the floor to 0 above, which is how the first changes with f(floor). */
typedef struct floored_function {
    const function_options *options;
    value *floor;
    bool is_step;
} floored_function;

/* f[x_0, ..., x_order] for each element, in any order and however close they are. They are float64, and the
 * order is at least 1. */
value *divided_difference(graph *g, const floored_function *f, int order, value *const *x);

/* The rule of matrix_function. */
void function_backward(graph *g, const node *y, value *const *bar, value **out);
