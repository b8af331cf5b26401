/* Blocked factorisations of a whole batch at once: our kernels on panels, and products on the rest.
 */
#pragma once
#include "cuda/direct/sizes.h"
#include "cuda/staging/staging.h"

fit_rule panel_fit, blocked_substitute_fit, thin_qr_fit, flat_qr_fit, reflectors_fit, lu_parts_fit;
lister list_blocked_lu, list_blocked_qr, list_blocked_substitute, list_thin_qr, list_flat_qr, list_reflectors,
    list_lu_parts;

/* Q from the reflectors in LAPACK's form. The plan is that of its STAGE_OUT. */
void multiply_reflectors(stage *s, stack packed, stack tau, const stack *out, int plan);

/* x <- T^-1 x, for the one triangle in the plan, whose first row is row `first` of its matrix. */
void solve_by_halves(stage *s, int plan, int64_t first, stack a, stack x);
