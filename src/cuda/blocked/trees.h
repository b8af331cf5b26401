/* QR and least squares of tall matrices, by leaves in registers. See kernels/tree/tree.h. */
#pragma once
#include "cuda/direct/sizes.h"

fit_rule qr_tree_fit, lstsq_tree_fit;
lister list_qr_tree, list_lstsq_tree;

/* See backend.h. */
int64_t gpu_leaf_rows(const record *r);
