#include "ops/derivatives/shared_factors.h"

#include "ops/formulas.h"

extern operation matmul_operation;

enum { MOST_ORDER = 32 };

static int64_t rows_of_left(const value *a) { return ndim_of(a) > 1 ? rows_of(a) : 1; }
static int64_t cols_of_right(const value *b) { return ndim_of(b) > 1 ? cols_of(b) : 1; }

static bool lacks_members(const node *y, int k) {
    reams_form batch = *form_of(y->in[k]);
    batch.ndim -= y->input_rank[k];
    return form_size(&batch) < form_size(&y->batch);
}

/* Many rows on the left, or many columns on the right, are members too. */
bool shares_a_small_factor(const node *y) {
    if (y->op != &matmul_operation || cols_of(y->in[0]) > MOST_ORDER) return false;
    const bool is_tall = rows_of_left(y->in[0]) > MOST_ORDER, is_wide = cols_of_right(y->in[1]) > MOST_ORDER;
    return is_tall || is_wide ? is_tall != is_wide : lacks_members(y, 0) || lacks_members(y, 1);
}

static value *for_each_member(graph *g, value *factor, const value *product) {
    reams_form form = *form_of(product);
    form.shape[form.ndim - 2] = rows_of(factor), form.shape[form.ndim - 1] = cols_of(factor);
    return broadcast(g, factor, &form);
}

static value *unshared_product(graph *g, value *a, value *b) {
    if (cols_of(b) > MOST_ORDER) return transpose(g, unshared_product(g, transpose(g, b), transpose(g, a)));
    if (rows_of(a) > MOST_ORDER)
        return remove_axis(g, unshared_product(g, insert_axis(g, a, -2), insert_axis(g, b, -3)), -2);
    const value *product = matmul(g, a, b);
    return matmul(g, for_each_member(g, a, product), for_each_member(g, b, product));
}

void restate_unshared(graph *g, const node *y, value **out) {
    value *a = y->in[0], *b = y->in[1];
    value *product = unshared_product(g, ndim_of(a) > 1 ? a : insert_axis(g, a, 0),
                                      ndim_of(b) > 1 ? b : insert_axis(g, b, 1));
    out[0] = reshape(g, product, form_of(y->out[0]));
}
