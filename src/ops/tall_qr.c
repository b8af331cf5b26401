/* The rows below a head are cut into leaves, and each leaf is replaced by its R. That is an orthogonal change
 * of rows on which no reflector pivots, as long as the head has a row for each column. So the QR of what is
 * left has the R of Householder's method on the whole, signs and all. */
#include "ops/tall_qr.h"

#include "graph/run.h"
#include "ops/formulas.h"

#include <math.h>

typedef struct tree_options {
    qr_options qr;
    int64_t leaf_rows;
} tree_options;

extern operation qr_operation;

/* (..., count * rows, n) as (..., count, rows, n), and back. */
static value *as_leaves(graph *g, value *a, int64_t count) {
    reams_form form = *form_of(insert_axis(g, a, -3));
    form.shape[form.ndim - 3] = count, form.shape[form.ndim - 2] /= count;
    return reshape(g, a, &form);
}

static value *joined(graph *g, value *leaves) {
    reams_form form = *form_of(leaves);
    form.shape[form.ndim - 3] *= form.shape[form.ndim - 2],
        form.shape[form.ndim - 2] = form.shape[form.ndim - 1];
    form.ndim--;
    return reshape(g, leaves, &form);
}

/* Powers of two. Without them a leaf's R could leave the range, where Q does not. */
static value *column_scales(graph *g, value *a) {
    const double far = real_dtype(dtype_of(a)) == REAMS_FLOAT32 ? 0x1p60 : 0x1p500;
    value *sizes = insert_axis(g, vector_norm(g, transpose(g, a), INFINITY, 1), -2);
    value *up = number_like(g, sizes, far), *down = number_like(g, sizes, 1 / far);
    value *scales =
        where(g, greater(g, sizes, up), down, where(g, less(g, sizes, down), up, number_like(g, sizes, 1)));
    return cast(g, scales, dtype_of(a));
}

/* A leaf that fails has an R of NaN, which fails the root. */
static void expand_tree(graph *g, const node *y, value **out) {
    const tree_options *o = y->options;
    const qr_options inner = {y->out[QR_Q] ? REAMS_QR_REDUCED : REAMS_QR_R_ONLY, true};
    const int64_t m = rows_of(y->in[0]), n = cols_of(y->in[0]);
    const int64_t count = (m - n) / o->leaf_rows, head = m - count * o->leaf_rows;
    value *scales = o->qr.is_in_range ? NULL : column_scales(g, y->in[0]);
    value *a = scales ? multiply(g, y->in[0], scales) : y->in[0];

    const node *leaves =
        as_leader(g, APPLY(g, qr, &inner, as_leaves(g, slice(g, a, -2, head, m - head), count)));
    value *left[] = {slice(g, a, -2, 0, head), joined(g, leaves->out[QR_R])};
    const node *root = APPLY(g, qr, &inner, concatenate(g, -2, 2, left));
    out[QR_R] = scales ? divide(g, root->out[QR_R], scales) : root->out[QR_R], out[INFO] = root->out[INFO];
    if (!y->out[QR_Q]) return;
    value *mixing = as_leaves(g, slice(g, root->out[QR_Q], -2, head, count * n), count);
    value *parts[] = {slice(g, root->out[QR_Q], -2, 0, head),
                      joined(g, matmul(g, leaves->out[QR_Q], mixing))};
    out[QR_Q] = concatenate(g, -2, 2, parts);
}

static const operation tree_operation = {.expand = expand_tree};

reams_status run_qr_as_tree(const reams_context *ctx, const call *c, int64_t leaf_rows) {
    const tree_options options = {*(const qr_options *)c->options, leaf_rows};
    call tree = *c;
    tree.op = &tree_operation, tree.options = &options;
    if (options.qr.mode == REAMS_QR_R_ONLY) tree.output[QR_Q] = NULL;
    return run_expansion(ctx, &tree);
}
