/* H X + X H = C, for Hermitian H. The eigenvectors of H solve it, but its derivatives are more such
 * equations, and so exist to any order where eigenvalues repeat. */
#pragma once
#include "graph/graph.h"

typedef struct lyapunov_operator {
    value *h, *w, *v; /* H = V diag(w) V^H */
} lyapunov_operator;

/* Where X lies, and on which the equation is projected. Special turns are skew-Hermitian and have no trace;
 * for them the least eigenvalue may be zero or negative. */
typedef enum lyapunov_space { ALL_MATRICES, SPECIAL_TURNS } lyapunov_space;

lyapunov_operator lyapunov_operator_of(graph *g, value *h);
value *solve_lyapunov(graph *g, const lyapunov_operator *h, value *c, lyapunov_space space);
