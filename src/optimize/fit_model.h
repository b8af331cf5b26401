/* The residuals of a batch of fits and their Jacobian, as one function of the parameters. */
#pragma once
#include "graph/function.h"

typedef struct fit_model {
    const procedure *both; /* of the parameters, and then of the constants */
    value *const *constants;
} fit_model;

/* `residuals` takes the parameters (..., n) and the constants. The graph fails if it mixes the members. */
fit_model differentiate_model(graph *g, const procedure *residuals, value *const *constants);

typedef struct evaluation {
    value *residuals;      /* (..., m) */
    value *slopes;         /* (..., n, m): the Jacobian's transpose */
    value *const *columns; /* the same as n of (..., m); NULL for a wide fit */
} evaluation;

evaluation evaluate_model(graph *g, const fit_model *model, value *x);
