/* The ways of fit_trials.h. Each takes a and b in the type of the rule. b has the whole batch, whose members
 * may share a. */
#pragma once
#include "ops/derivatives/rules.h"

#include <math.h>

typedef struct fit {
    value *x, *s;
    value *nullity; /* how far each rank is short of full, or NULL */
    value *doubt;   /* zero for each member that has passed */
} fit;

typedef fit fit_method(graph *g, value *a, value *b, const rank_parameters *rule, bool with_values);

/* For single precision that is worked in double. The first passes full ranks, and the second also those that
 * are a little short of that. */
fit_method fit_by_gram, fit_by_deflation;

/* In the type of the data, for full ranks. */
fit_method fit_by_qr;

static inline value *frobenius_norm(graph *g, value *a) { return vector_norm(g, a, 2, 2); }
static inline value *column_lengths(graph *g, value *a) { return vector_norm(g, transpose(g, a), 2, 1); }

/* NaN is in doubt too. */
static inline value *doubt_unless_within(graph *g, value *size, value *limit) {
    return logical_not(g, less_equal(g, size, limit));
}

/* A decomposition passes over NaN, so a member in doubt does not pay for its values twice. */
static inline value *unless_in_doubt(graph *g, const fit *f, value *a) {
    return where(g, per_matrix(g, f->doubt), number_like(g, a, NAN), a);
}
