/* Whether views share memory. */
#pragma once
#include "core/tensor.h"

/* Cheap, and true whenever they might: their address ranges meet. */
bool may_overlap(const view *a, const view *b);

/* The same elements in the same places. */
bool same_view(const view *a, const view *b);

/* Exact: whether any two elements of `a`, or of `a` and `b` (may be NULL) together, share an address. */
reams_status find_overlap(const view *a, const view *b, bool *found);
