/* Products by BLAS, a member at a time, packing what it cannot take. */
#pragma once
#include "core/work/product.h"
#include "cpu/lapack/fortran.h"
#include "cpu/members.h"
#include "kernels/products/product.h"

void gemm(const char *a_form, const char *b_form, const int *m, const int *n, const int *k,
          const scalar *alpha, const scalar *a, const int *lda, const scalar *b, const int *ldb,
          const scalar *beta, scalar *c, const int *ldc, size_t, size_t) ROUTINE(sgemm, dgemm, cgemm, zgemm);
void gemv(const char *a_form, const int *rows, const int *cols, const scalar *alpha, const scalar *a,
          const int *lda, const scalar *x, const int *x_step, const scalar *beta, scalar *y,
          const int *y_step, size_t) ROUTINE(sgemv, dgemv, cgemv, zgemv);

typedef struct blas_operand {
    blas_view view;
    bool is_packed;
    matrix packed;
} blas_operand;

static blas_operand blas_operand_in(arena *memory, const stack *s) {
    blas_operand o = {0};
    o.is_packed = !goes_to_blas(s, &o.view);
    if (o.is_packed) {
        o.view = (blas_view){false, (int)s->rows};
        o.packed = column_major(take(memory, s->rows * s->cols, sizeof(scalar)), s->rows, s->cols);
    }
    return o;
}

static void call_blas(int m, int n, int k, const weights *w, const blas_operand *o, scalar *const *data) {
    const blas_view a = o[LEFT].view, b = o[RIGHT].view;
    const int one = 1, *ldc = &o[PRODUCT].view.lead;
    if (n == 1)
        gemv(a.transposed ? "T" : "N", a.transposed ? &k : &m, a.transposed ? &m : &k, &w->alpha, data[LEFT],
             &a.lead, data[RIGHT], b.transposed ? &b.lead : &one, &w->beta, data[PRODUCT], &one, 1);
    else if (m == 1)
        gemv(b.transposed ? "N" : "T", b.transposed ? &n : &k, b.transposed ? &k : &n, &w->alpha, data[RIGHT],
             &b.lead, data[LEFT], a.transposed ? &one : &a.lead, &w->beta, data[PRODUCT], ldc, 1);
    else
        gemm(a.transposed ? "T" : "N", b.transposed ? "T" : "N", &m, &n, &k, &w->alpha, data[LEFT], &a.lead,
             data[RIGHT], &b.lead, &w->beta, data[PRODUCT], ldc, 1, 1);
}

static void gemm_members(const record *given, int64_t first, int64_t end, void *scratch) {
    const record r = product_for_blas(given);
    const weights w = weights_of(&r);
    arena memory = {scratch, 0};
    blas_operand o[3];
    const scalar *packed_from[3] = {NULL}; /* a broadcast member is packed once */
    EACH(k, 3) o[k] = blas_operand_in(&memory, &r.operand[k]);
    for (int64_t member = first; member < end; member++) {
        matrix own[3];
        scalar *data[3];
        EACH(k, 3) {
            own[k] = member_matrix(&r, k, member);
            data[k] = o[k].is_packed ? o[k].packed.data : own[k].data;
            if (!o[k].is_packed || own[k].data == packed_from[k] || (k == PRODUCT && !w.accumulates))
                continue;
            copy_matrix(own[k], o[k].packed);
            packed_from[k] = own[k].data;
        }
        matrix c = o[PRODUCT].is_packed ? o[PRODUCT].packed : own[PRODUCT];
        /* Some versions of gemv multiply by a zero beta, and so keep a NaN. */
        if (!w.accumulates && (c.rows == 1 || c.cols == 1))
            EACH(i, c.rows)
                EACH(j, c.cols) *entry(c, i, j) = constant(0);
        call_blas((int)c.rows, (int)c.cols, (int)own[LEFT].cols, &w, o, data);
        if (o[PRODUCT].is_packed) copy_matrix(c, own[PRODUCT]);
    }
}

static job plan_gemm(const record *r) {
    const stack *a = &r->operand[LEFT], *c = &r->operand[PRODUCT];
    arena measure = {0};
    EACH(k, 3) blas_operand_in(&measure, &r->operand[k]);
    double cost =
        50 + 0.01 * sizeof(scalar) * (double)(a->rows + 8) * (double)a->cols * (double)(c->cols + 8);
    return (job){r->count, 1, cost, measure.used, suits_blas(r) ? gemm_members : NULL};
}
