#include "cuda/blocked/split_products.h"

#include "core/form.h"
#include "core/work/product.h"
#include "kernels/split/split.h"

#include <math.h>

enum {
    SMALL_TILE = 64,
    LARGE_TILE = 128,
    SHARED_BYTES = SLABS_IN_FLIGHT * SLAB_DEPTH * (SMALL_TILE + LARGE_TILE) * 4
};

bool has_split_products(const gpu *g, reams_dtype dtype) {
    return dtype == REAMS_FLOAT32 && g->compiler.architecture >= 80 && g->shared_limit >= SHARED_BYTES;
}

/* A power of two that takes the bound to at most half of the largest half. */
double split_scale(double bound) { return exp2(15 - ceil(log2(bound))); }

static int64_t tiles_of(const stack *c, int rows, int cols) {
    return divide_up(c->rows, rows) * divide_up(c->cols, cols);
}

static void add_product(launch_list *l, kernel_choice k, record *r, stack a, stack b, stack c) {
    r->operand[SPLIT_LEFT] = a, r->operand[SPLIT_RIGHT] = b, r->operand[SPLIT_PRODUCT] = c;
    k.variant = (a.col_stride != 1) * SPLIT_LEFT_ACROSS + (b.row_stride != 1) * SPLIT_RIGHT_ACROSS;
    add_kernel(l, &k, r, r->count * tiles_of(&c, k.rows, k.cols));
}

/* ---- Of plain matrices ---- */

bool fills_card(const gpu *g, int64_t count, const stack *product) {
    return 3 * count * tiles_of(product, SMALL_TILE, SMALL_TILE) >= g->multiprocessors;
}

static bounded transposed_bounded(bounded a) { return (bounded){transposed_stack(a.matrix), a.bound}; }

void list_split_product(launch_list *l, const record *members, bounded a, bounded b, stack c,
                        bool subtracts) {
    if (c.col_stride != 1) {
        const bounded left = transposed_bounded(b);
        b = transposed_bounded(a), a = left, c = transposed_stack(c);
    }
    const float left = (float)split_scale(a.bound), right = (float)split_scale(b.bound);
    record r = *members;
    r.launch.split = (split_parameters){(subtracts ? -1.0F : 1.0F) / left / right, left, right};
    if (subtracts) r.operand[SPLIT_ADDEND] = c;
    add_product(l, (kernel_choice){"split_product", REAMS_FLOAT32, SMALL_TILE, SMALL_TILE}, &r, a.matrix,
                b.matrix, c);
}

/* ---- Of matrices that are kept split ---- */

void list_kept_product(launch_list *l, const record *members, const kept_product *p) {
    const double scale = split_scale(p->product.bound);
    const double factor = p->factor * scale / split_scale(p->left.bound) / split_scale(p->right.bound);
    record r = *members;
    r.launch.split = (split_parameters){(float)factor, .shift = (float)(p->shift * scale), p->is_symmetric};
    r.operand[SPLIT_ADDEND] = p->addend;
    const bool has_many =
        r.count * tiles_of(&p->product.matrix, LARGE_TILE, SMALL_TILE) >= 8 * (int64_t)l->g->multiprocessors;
    const kernel_choice k = {"kept_product", REAMS_FLOAT32, has_many ? LARGE_TILE : SMALL_TILE, SMALL_TILE};
    add_product(l, k, &r, p->left.matrix, p->right.matrix, p->product.matrix);
}
