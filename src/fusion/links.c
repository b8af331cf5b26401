#include "fusion/links.h"

/* A view keeps an axis whose extent and stride it keeps. One of stride 0 is new, and free. */
static void link_view(const node *y, axis_links *links) {
    view given = {.form = *form_of(y->in[0])};
    row_major_strides(&given.form, given.strides);
    view seen = given;
    y->op->view(y->options, &seen);
    for (int32_t i = 0; i < given.form.ndim; i++) links->in[0][i] = MIXED;
    for (int32_t j = 0; j < seen.form.ndim; j++) {
        links->out[0][j] = (int8_t)(seen.strides[j] == 0 ? j : MIXED);
        for (int32_t i = 0; i < given.form.ndim; i++)
            if (seen.form.shape[j] == given.form.shape[i] && seen.strides[j] == given.strides[i])
                links->in[0][i] = links->out[0][j] = (int8_t)j;
    }
}

static void label_batch(const node *y, const value *v, int32_t batch_axes, int8_t *labels) {
    for (int32_t i = 0; i < ndim_of(v); i++)
        labels[i] = (int8_t)(i < batch_axes ? y->batch.ndim - batch_axes + i : MIXED);
}

void find_links(const node *y, axis_links *links) {
    if (y->op->view) {
        link_view(y, links);
        return;
    }
    for (int k = 0; k < y->input_count; k++)
        if (y->in[k]) label_batch(y, y->in[k], ndim_of(y->in[k]) - y->input_rank[k], links->in[k]);
    for (int k = 0; k < RESULTS; k++)
        if (y->out[k]) label_batch(y, y->out[k], y->batch.ndim, links->out[k]);
    if (y->op->link) y->op->link(y, links);
}
