/* Robust losses, as formulas on a graph's values. */
#pragma once
#include "graph/graph.h"

#include <reams/fit.h>

/* Refuses an unknown loss, and a scale that is not positive and finite. */
reams_status check_loss(reams_loss loss, double scale);

/* c^2 rho(s / c^2), and its first two derivatives by s. Each has the form of s. */
typedef struct loss_terms {
    value *rho, *slope, *curvature;
} loss_terms;

/* `s` holds squared residuals. The scale c has their type, and broadcasts to them. */
loss_terms apply_loss(graph *g, reams_loss loss, value *s, value *c);
