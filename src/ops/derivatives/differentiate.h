/* Derivatives are more nodes of the same graph, so they compose to any order.
 *
 * As in PyTorch, the gradient G of X is such that the loss changes by Re tr(G^H dX). Each operation has one
 * rule, its `backward`, which is linear in the cotangents. Forward derivatives are the transpose of that.
 *
 * A rule may give NaN or infinity, which must not spread from elements that the loss leaves out. Nor may
 * every zero cotangent stop it: that of sqrt(x) in cos(sqrt(x)) is zero at 0, and the derivative is not. So a
 * cotangent goes with its reach, a mask of the elements on which the loss depends. Elements leave it where a
 * given cotangent or a constant factor is zero, and where a slice, `where` or the like passes over them. */
#pragma once
#include "graph/function.h"

/* Reverse: from a cotangent of each output's form, or NULL for none, to a gradient of each input's form.
 * With no array of cotangents, the loss is the sum of the outputs.
 * Forward: from a tangent of each input's form, or NULL for none, to the change of each output.
 * Integers take and give NULL. A failure is the graph's. */
void pull_back(graph *g, const function *f, value *const *cotangents, value **gradients);
void push_forward(graph *g, const function *f, value *const *tangents, value **changes);

/* The same elements as a new value, with the derivatives of `a` or with none. Neither costs anything. */
value *alias(graph *g, value *a);
value *stop_gradient(graph *g, value *a);

/* ---- For rules ---- */

/* The view of an operation that only steers derivatives. */
reams_status view_unchanged(const void *options, view *v);

/* The rule of whatever only copies, broadcasts or converts its input. */
void pass_backward(graph *g, const node *y, value *const *bar, value **out);

/* The reach of bar[k], of its form and not zero where the loss depends on the element; or NULL for all of
 * them. */
static inline value *reach_of(value *const *bar, int k) { return bar[RESULTS + k]; }

/* A reach that holds at this point, but perhaps at none nearby. */
value *nonzeros(graph *g, value *a);

/* Whether all that is known of this reach is where a given cotangent is zero, which it may be by chance. */
bool is_guessed(const value *reach);

/* `a`, but zero where it is neither finite nor in reach. The reach broadcasts to it, and may be NULL. */
value *confine(graph *g, value *a, value *reach);
