/* The small steps that join decompositions and products into larger operations. Each is one record, where
 * general operations would take many; kernels/steps/spectral_step.h says what they do. A step that takes a
 * status gives it on as its own, and an argument that is marked with a ? may be NULL. */
#pragma once
#include "graph/graph.h"
#include "kernels/steps/spectral_step.h"

value *weigh_columns(graph *g, value *a, value *weights);
value *divide_rows(graph *g, value *a, value *divisors);
value *mirror_lower(graph *g, value *a, value *size /* ? */);
value *scale_to_unit(graph *g, value *a, value *largest);
value *unit_columns(graph *g, value *a);
value *pick_at_full_rank(graph *g, value *x, const node *substituted, value *divisors);
value *sum_residuals(graph *g, value *fit, value *b, value *divisors /* ? */);
value *turn_to_rotation(graph *g, value *s, value *sign, value *vh);

/* Gives the status. */
value *screen(graph *g, value *b, value *info);

/* Gives u and vh. */
node *align_phases(graph *g, value *u, value *vh /* ? */, value *info);

/* Gives x and the residuals. */
node *settle(graph *g, value *x, value *residuals /* ? */, value *info);

enum { CUT_DIVISORS, CUT_RANK, CUT_VALUES };
node *cut_spectrum(graph *g, value *s, value *unit_values /* ? */, value *info, const rank_parameters *rule);

enum { FUNCTION_WEIGHTS, FUNCTION_BASIS, FUNCTION_SCALE };
node *apply_function(graph *g, value *w, value *v, value *info, const function_parameters *function);

/* V diag(f(w)) V^H from that node, exactly Hermitian. */
value *assemble_hermitian(graph *g, const node *function);

/* Both give the condition number. */
node *divide_extremes(graph *g, value *s, value *info, bool least_first);
node *multiply_norms(graph *g, value *forward, value *backward, value *info);
