/* Householder QR of a tall matrix, by a warp in shared memory. ROWS and COLS bound its extents. */
#pragma once
#define CREW 32
#include "kernels/crew_phase.h"
#include "kernels/reflector.h"
#include "kernels/scaling.h"

enum { BLOCK = 64, BLOCK_ITEMS = BLOCK / CREW, PITCH = ROWS + 1 }; /* odd, to spread a row over the banks */

typedef struct crew_qr {
    scalar q[COLS][PITCH]; /* by columns: A, then its reflectors, then Q */
    scalar r[COLS][COLS];  /* by rows */
    scalar gram[COLS][COLS], tau[COLS];
    real largest[COLS]; /* of each column of A, which is scaled by itself; so is that of R */
} crew_qr;

FN scalar crew_sum_scalar(scalar z) { return make_scalar(crew_sum(re(z)), IS_COMPLEX ? crew_sum(im(z)) : 0); }

/* Returns the largest entry, or infinity if one is not finite; its column then becomes zeros. */
FN real load_columns(strided a, int n, crew_qr *t) {
    const int m = (int)a.rows;
    real most = 0;
    ROLLED SHARE(int, i, 0, m) {
        scalar row[COLS];
        EACH(j, COLS) row[j] = *element(a, i, LESSER(j, n - 1));
        EACH(j, COLS) t->q[j][i] = row[j];
    }
    ROLLED for (int j = 0; j < n; j++) {
        survey seen = survey_begin();
        ROLLED SHARE(int, i, 0, m) survey_add(&seen, t->q[j][i]);
        real largest = crew_max(survey_result(seen));
        scaling scale = unit_scaling(largest);
        ROLLED SHARE(int, i, 0, m) t->q[j][i] =
            is_infinite(largest) ? constant(0) : scale_down(scale, t->q[j][i]);
        if (crew_rank() == 0) t->largest[j] = largest;
        most = greater(largest, most);
    }
    crew_sync();
    return most;
}

/* Column k^H times column j, both from row k on. */
FN scalar column_product(int m, int k, int j, const crew_qr *t) {
    scalar sum = constant(0);
    ROLLED SHARE(int, i, k, m) sum = add_product(sum, conjugate(t->q[k][i]), t->q[j][i]);
    return crew_sum_scalar(sum);
}

/* Applies reflector k, with this tau, to the columns after it. */
FN void reflect_later_columns(int m, int n, int k, scalar tau, crew_qr *t) {
    ROLLED for (int j = k + 1; j < n; j++) {
        scalar along = mul(column_product(m, k, j, t), tau);
        ROLLED SHARE(int, i, k, m) t->q[j][i] = sub_product(t->q[j][i], along, t->q[k][i]);
    }
}

/* Leaves R, and the reflectors with their zeros and ones. Within a step each thread keeps to its own rows. */
FN void triangularize_columns(int m, int n, crew_qr *t) {
    ROLLED for (int k = 0; k < n; k++) {
        scalar *v = t->q[k], head = v[k];
        real tail = 0;
        ROLLED SHARE(int, i, k + 1, m) tail += tail_term(v[i]);
        reflector h = make_reflector(head, crew_sum(tail));
        crew_sync(); /* all have read the head */
        ROLLED SHARE(int, i, k, m) v[i] = i == k ? constant(1) : mul(v[i], h.gain);
        reflect_later_columns(m, n, k, conjugate(h.tau), t);
        crew_sync();
        SHARE(int, j, 0, n) {
            t->r[k][j] = j < k ? constant(0) : j == k ? from_real(h.beta) : t->q[j][k];
            if (j > k) t->q[j][k] = constant(0);
        }
        if (crew_rank() == 0) t->tau[k] = h.tau;
        crew_sync();
    }
}

/* Turns the reflectors into the first n columns of Q. */
FN void form_columns(int m, int n, crew_qr *t) {
    ROLLED for (int k = n - 1; k >= 0; k--) {
        scalar tau = t->tau[k];
        reflect_later_columns(m, n, k, tau, t);
        ROLLED SHARE(int, i, k, m) t->q[k][i] = sub_product(constant(i == k ? 1 : 0), tau, t->q[k][i]);
        crew_sync();
    }
}

/* With the reflectors as the columns of Y, column j of Q is e_j - Y w. */
FN scalar later_entry(int n, const crew_qr *t, const scalar *w, int i, int j) {
    scalar entry = constant(i == j ? 1 : 0);
    EACH(k, COLS)
        if (k < n) entry = sub_product(entry, t->q[k][i], w[k]);
    return entry;
}

/* Stores the columns of Q after the first n, from the reflectors, a column a thread. Back substitution with
 * Y^H Y gives its w. */
FN void store_later_columns(strided q, int n, crew_qr *t, bool fixes_phase, bool failed) {
    const int m = (int)q.rows;
    if (!q.data || q.cols == n) return;
    ROLLED for (int k = 1; k < n; k++) ROLLED for (int j = 0; j < k; j++) {
        scalar product = column_product(m, k, j, t);
        if (crew_rank() == 0) t->gram[j][k] = conjugate(product);
    }
    crew_sync();
    ROLLED SHARE(int, j, n, m) {
        scalar w[COLS], factor = failed ? not_a_scalar() : constant(1);
        DOWN(k, COLS - 1, 0) {
            scalar rest = k < n ? conjugate(t->q[k][j]) : constant(0);
            SPAN(later, k + 1, COLS)
                if (later < n) rest = sub_product(rest, t->gram[k][later], w[later]);
            w[k] = k < n ? mul(t->tau[k], rest) : constant(0);
        }
        /* In a unit vector, an entry whose square is above 0.51 is the only one that can lead. */
        int leader = j;
        if (fixes_phase && abs2(later_entry(n, t, w, j, j)) < (number)0.51) {
            real top = 0;
            ROLLED for (int i = 0; i < m; i++) top = greater(abs2(later_entry(n, t, w, i, j)), top);
            for (leader = 0; leader < m - 1 && abs2(later_entry(n, t, w, leader, j)) < top * LEADING_SHARE;)
                leader++;
        }
        if (fixes_phase) factor = mul(factor, phase_fix(later_entry(n, t, w, leader, j)));
        UNROLL_BY_4 for (int i = 0; i < m; i++) * element(q, i, j) =
            with_phase(later_entry(n, t, w, i, j), factor, fixes_phase && i == leader);
    }
    crew_sync();
}
