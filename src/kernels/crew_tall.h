/* A tall matrix of a few columns, by a warp in shared memory: A = Q R, and then R = X S V^H, which every
 * thread works out for itself in the time that one would take. ROWS bounds the rows, and COLS is exact. */
#pragma once
#define CREW 32
#include "kernels/crew_phase.h"
#include "kernels/svd_lanes.h"

enum { BLOCK = 64, BLOCK_ITEMS = BLOCK / CREW };

typedef struct tall_memory {
    scalar q[COLS][ROWS]; /* by columns: A, then its reflectors, then Q */
    scalar r[COLS][COLS]; /* by rows */
    scalar tau[COLS];
    real largest[COLS]; /* of each column of A, which is scaled by itself; so is that of R */
} tall_memory;

typedef struct block_memory {
    tall_memory crew[BLOCK_ITEMS];
} block_memory;

FN scalar crew_sum_scalar(scalar z) { return make_scalar(crew_sum(re(z)), IS_COMPLEX ? crew_sum(im(z)) : 0); }

/* The largest entry of column j, or infinity if one is not finite. */
FN real column_largest(strided a, index64 j) {
    survey seen = survey_begin();
    SHARE(int, i, 0, a.rows) survey_add(&seen, *element(a, i, j));
    return crew_max(survey_result(seen));
}

/* The ratio of two scales, which may be representable where neither's inverse is. */
FN real ratio_of(scaling above, scaling below) {
    return re(scale_down(below, from_real(scale_back(above, 1))));
}

/* Returns the largest entry. A column that is not finite is loaded as zeros. */
FN real load_columns(strided a, tall_memory *t) {
    real most = 0;
    EACH(j, COLS) {
        real largest = column_largest(a, j);
        scaling scale = unit_scaling(largest);
        SHARE(int, i, 0, a.rows)
            t->q[j][i] = is_infinite(largest) ? constant(0) : scale_down(scale, *element(a, i, j));
        if (crew_rank() == 0) t->largest[j] = largest;
        most = greater(largest, most);
    }
    crew_sync();
    return most;
}

/* Applies reflector k, with this tau, to the columns after it. */
FN void reflect_later_columns(int m, int k, scalar tau, tall_memory *t) {
    ROLLED for (int j = k + 1; j < COLS; j++) {
        scalar sum = constant(0);
        ROLLED SHARE(int, i, k, m) sum = add_product(sum, conjugate(t->q[k][i]), t->q[j][i]);
        sum = mul(crew_sum_scalar(sum), tau);
        ROLLED SHARE(int, i, k, m) t->q[j][i] = sub_product(t->q[j][i], sum, t->q[k][i]);
    }
}

/* Within a step each thread keeps to its own rows. */
FN void triangularize_columns(int m, tall_memory *t) {
    ROLLED for (int k = 0; k < COLS; k++) {
        scalar *v = t->q[k], head = v[k];
        real tail = 0;
        ROLLED SHARE(int, i, k + 1, m) tail += abs2(v[i]);
        reflector h = make_reflector(head, crew_sum(tail));
        ROLLED SHARE(int, i, k, m) v[i] = i == k ? constant(1) : mul(v[i], h.gain);
        reflect_later_columns(m, k, conjugate(h.tau), t);
        crew_sync();
        SHARE(int, j, 0, COLS) {
            t->r[k][j] = j < k ? constant(0) : j == k ? from_real(h.beta) : t->q[j][k];
            if (j > k) t->q[j][k] = constant(0);
        }
        if (crew_rank() == 0) t->tau[k] = h.tau;
        crew_sync();
    }
}

FN void form_columns(int m, tall_memory *t) {
    ROLLED for (int k = COLS - 1; k >= 0; k--) {
        scalar tau = t->tau[k];
        reflect_later_columns(m, k, tau, t);
        ROLLED SHARE(int, i, k, m) t->q[k][i] = sub_product(constant(i == k ? 1 : 0), tau, t->q[k][i]);
        crew_sync();
    }
}

/* Leaves R in t, and Q if it is wanted. Returns A's largest entry, or infinity if one is not finite. */
FN real reduce_tall(strided a, bool with_q, tall_memory *t) {
    real largest = load_columns(a, t);
    triangularize_columns((int)a.rows, t);
    if (with_q) form_columns((int)a.rows, t);
    return largest;
}

/* R's sorted SVD, in `work`. Its values are in the units of unit_scaling(largest). */
FN lane_svd factor_triangle(const tall_memory *t, real largest, bool with_vectors, scalar *work) {
    lane_svd f = lane_svd_in(COLS, COLS, COLS, work);
    EACH(j, COLS) {
        real ratio = ratio_of(unit_scaling(t->largest[j]), unit_scaling(largest));
        EACH(i, COLS) f.spare[i * COLS + j] = i > j ? constant(0) : scaled(t->r[i][j], ratio);
    }
    factor_spare(&f, with_vectors ? COLS : 0);
    sort_triplets(COLS, &f);
    if (is_infinite(largest)) f.info = INFO_NOT_FINITE;
    return f;
}

FN void store_tall_values(const record *r, int operand, index64 member, const lane_svd *f, scaling scale) {
    if (crew_rank() != 0) return;
    if (r->operand[operand].data)
        EACH(j, COLS)
            *real_entry(r, operand, member, j) = f->info ? not_a_number() : scale_back(scale, f->d[j]);
    store_info(r, member, f->info);
}
