/* The svd of a tall matrix's triangle, R = X S V^H, by the warp that made it. COLS is exact, and at most 8.
 * Thread j holds column j of R, and then row j of X and of V. Every thread repeats the QR iteration on the
 * bidiagonal, in the time that one would take. */
#pragma once
#include "kernels/crew_qr.h"
#include "kernels/group_sum.h"
#include "kernels/svd_lanes.h"

typedef struct tall_memory {
    crew_qr qr;
    scalar x[COLS][COLS], v[COLS][COLS]; /* by rows */
} tall_memory;

typedef struct block_memory {
    tall_memory crew[BLOCK_ITEMS];
} block_memory;

typedef struct tall_values {
    real s[COLS]; /* descending, in the units of unit_scaling(largest) */
    int info;
} tall_values;

/* The ratio of two scales, which may be representable where neither's inverse is. */
FN real ratio_of(scaling above, scaling below) {
    return re(scale_down(below, from_real(scale_back(above, 1))));
}

FN scalar from_thread(scalar z, int rank) {
    return make_scalar(shuffle(re(z), rank), IS_COMPLEX ? shuffle(im(z), rank) : 0);
}

/* R = Q B P^H. `left` and `right` start as columns of I, and become those of Q^H and P^H. */
FN void bidiagonalize_across(scalar *column, real *d, real *e, scalar *left, scalar *right) {
    EACH(k, COLS) {
        scalar u[COLS], tau, own = constant(0);
        SPAN(i, k, COLS) u[i] = from_thread(column[i], k);
        d[k] = reflect_onto_head(COLS - k, u + k, &tau);
        reflect_vector(COLS - k, u + k, conjugate(tau), column + k);
        reflect_vector(COLS - k, u + k, conjugate(tau), left + k);
        if (k + 1 == COLS) continue;

        SPAN(i, k + 1, COLS) u[i] = conjugate(from_thread(column[k], i));
        e[k] = reflect_onto_head(COLS - k - 1, u + k + 1, &tau);
        reflect_vector(COLS - k - 1, u + k + 1, conjugate(tau), right + k + 1);
        u[k + 1] = constant(1);
        SPAN(i, k + 1, COLS) own = choose(crew_rank() >= i, u[i], own);
        own = choose(crew_rank() < COLS, own, constant(0));
        SPAN(i, k + 1, COLS)
            column[i] = sub_product(column[i], mul(tau, group_sum(mul(column[i], own), 8)), conjugate(own));
    }
}

/* Leaves X and V in t, if they are wanted. */
FN tall_values factor_triangle(tall_memory *t, real largest, bool with_vectors) {
    const int j = LESSER(crew_rank(), COLS - 1);
    real ratio = ratio_of(unit_scaling(t->qr.largest[j]), unit_scaling(largest)), most = 0, e[COLS];
    scalar column[COLS], left[COLS], right[COLS], rows[2 * COLS];
    EACH(i, COLS) column[i] = scaled(t->qr.r[i][j], ratio), most = greater(rough_size(column[i]), most);
    scaling scale = unit_scaling(crew_max(most));
    EACH(i, COLS) column[i] = scale_down(scale, column[i]), left[i] = right[i] = constant(i == j ? 1 : 0);

    tall_values f;
    bidiagonalize_across(column, f.s, e, left, right);
    EACH(i, COLS) rows[2 * i] = conjugate(left[i]), rows[2 * i + 1] = conjugate(right[i]);
    vector_pairs z = {rows, with_vectors, with_vectors};
    f.info = bidiagonal_qr(COLS, f.s, e, z);
    if (is_infinite(largest)) f.info = INFO_NOT_FINITE;
    EACH(i, COLS)
        rows[2 * i + 1] = scaled(rows[2 * i + 1], signed_like(1, f.s[i])), f.s[i] = -magnitude(f.s[i]);
    sort_with_vectors(COLS, f.s, 2 * with_vectors, rows);
    EACH(i, COLS) f.s[i] = scale_back(scale, -f.s[i]);
    if (with_vectors && crew_rank() < COLS)
        EACH(i, COLS) t->x[j][i] = rows[2 * i], t->v[j][i] = rows[2 * i + 1];
    crew_sync();
    return f;
}

FN void store_tall_values(const record *r, int operand, index64 member, const tall_values *f, scaling scale) {
    if (crew_rank() != 0) return;
    if (r->operand[operand].data) {
        real *s = real_entry(r, operand, member, 0);
        EACH(j, COLS)
            s[j * r->operand[operand].row_stride] = f->info ? not_a_number() : scale_back(scale, f->s[j]);
    }
    store_info(r, member, f->info);
}
