#pragma once
#include "ops/operation.h"

extern const operation transpose_operation;

/* The view that a call of it would copy. */
reams_status transposed_input(const call *c, view *out);
