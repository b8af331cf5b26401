/* Householder QR of a tall matrix of a few columns, by a warp in shared memory. */
#pragma once
#include "math/scalar/phase.h"
#include "math/scalar/reflector.h"
#include "math/scalar/scaling.h"
#include "math/warp/among.h"

typedef struct tall_qr {
    int rows, cols;
    int pitch;     /* a constant, at least `rows`; odd, to spread a row over the banks */
    int width;     /* a constant, at least `cols` */
    scalar *q;     /* by columns, `pitch` apart: A, then its reflectors, then Q */
    scalar *r;     /* by rows, `width` apart */
    scalar *gram;  /* likewise; only for the columns of Q past A's */
    scalar *tau;   /* for each column */
    real *largest; /* of each column of A, which is scaled by itself; so is that of R */
} tall_qr;

FN scalar *tall_column(tall_qr t, int j) { return t.q + j * t.pitch; }
FN scalar *triangle_row(tall_qr t, int i) { return t.r + i * t.width; }

/* Of what t.q holds. Returns the largest entry, or infinity if one is not finite; its column then becomes
 * zeros. */
FN real scale_columns(tall_qr t) {
    real most = 0;
    ROLLED for (int j = 0; j < t.cols; j++) {
        survey seen = survey_begin();
        ROLLED AMONG(WARP, i, 0, t.rows) survey_add(&seen, tall_column(t, j)[i]);
        real largest = max_among(WARP, survey_result(seen));
        scaling scale = unit_scaling(largest);
        ROLLED AMONG(WARP, i, 0, t.rows) tall_column(t, j)[i] =
            is_infinite(largest) ? constant(0) : scale_down(scale, tall_column(t, j)[i]);
        if (warp_lane() == 0) t.largest[j] = largest;
        most = greater(largest, most);
    }
    warp_sync();
    return most;
}

/* Column k^H times column j, both from row k on. */
FN scalar column_product(tall_qr t, int k, int j) {
    scalar sum = constant(0);
    ROLLED AMONG(WARP, i, k, t.rows) sum =
        add_product(sum, conjugate(tall_column(t, k)[i]), tall_column(t, j)[i]);
    return scalar_sum_among(WARP, sum);
}

/* Applies reflector k, with this tau, to the columns after it. */
FN void reflect_later_columns(tall_qr t, int k, scalar tau) {
    ROLLED for (int j = k + 1; j < t.cols; j++) {
        scalar along = mul(column_product(t, k, j), tau);
        ROLLED AMONG(WARP, i, k, t.rows) tall_column(t, j)[i] =
            sub_product(tall_column(t, j)[i], along, tall_column(t, k)[i]);
    }
}

/* Leaves R, and the reflectors with their zeros and ones. Within a step each thread keeps to its own rows. */
FN void triangularize_columns(tall_qr t) {
    ROLLED for (int k = 0; k < t.cols; k++) {
        scalar *v = tall_column(t, k), head = v[k];
        real tail = 0;
        ROLLED AMONG(WARP, i, k + 1, t.rows) tail += tail_term(v[i]);
        reflector h = make_reflector(head, sum_among(WARP, tail));
        warp_sync(); /* all have read the head */
        ROLLED AMONG(WARP, i, k, t.rows) v[i] = i == k ? constant(1) : mul(v[i], h.gain);
        reflect_later_columns(t, k, conjugate(h.tau));
        warp_sync();
        AMONG(WARP, j, 0, t.cols) {
            triangle_row(t, k)[j] = j < k ? constant(0) : j == k ? from_real(h.beta) : tall_column(t, j)[k];
            if (j > k) tall_column(t, j)[k] = constant(0);
        }
        if (warp_lane() == 0) t.tau[k] = h.tau;
        warp_sync();
    }
}

/* Turns the reflectors into as many columns of Q. */
FN void form_columns(tall_qr t) {
    ROLLED for (int k = t.cols - 1; k >= 0; k--) {
        scalar tau = t.tau[k];
        reflect_later_columns(t, k, tau);
        ROLLED AMONG(WARP, i, k, t.rows) tall_column(t, k)[i] =
            sub_product(constant(i == k ? 1 : 0), tau, tall_column(t, k)[i]);
        warp_sync();
    }
}

/* With the reflectors as the columns of Y, column j of Q is e_j - Y w. */
FN scalar later_entry(tall_qr t, const scalar *w, int i, int j) {
    scalar entry = constant(i == j ? 1 : 0);
    EACH(k, t.width)
        if (k < t.cols) entry = sub_product(entry, tall_column(t, k)[i], w[k]);
    return entry;
}

/* Y^H Y, from which each thread finds the columns of Q past A's by itself. */
FN void prepare_later_columns(tall_qr t) {
    ROLLED for (int k = 1; k < t.cols; k++) ROLLED for (int j = 0; j < k; j++) {
        scalar product = column_product(t, k, j);
        if (warp_lane() == 0) t.gram[j * t.width + k] = conjugate(product);
    }
    warp_sync();
}

/* Back substitution with Y^H Y gives the w of column j. */
FN void find_later_column(tall_qr t, int j, scalar *w) {
    DOWN(k, t.width - 1, 0) {
        scalar rest = k < t.cols ? conjugate(tall_column(t, k)[j]) : constant(0);
        SPAN(later, k + 1, t.width)
            if (later < t.cols) rest = sub_product(rest, t.gram[k * t.width + later], w[later]);
        w[k] = k < t.cols ? mul(t.tau[k], rest) : constant(0);
    }
}

/* The row that fixes that column's phase. In a unit vector, an entry whose square is above 0.51 is the only
 * one that can lead. */
FN int later_leader(tall_qr t, const scalar *w, int j) {
    int leader = j;
    if (abs2(later_entry(t, w, j, j)) < (number)0.51) {
        real top = 0;
        ROLLED for (int i = 0; i < t.rows; i++) top = greater(abs2(later_entry(t, w, i, j)), top);
        for (leader = 0; leader < t.rows - 1 && abs2(later_entry(t, w, leader, j)) < top * LEADING_SHARE;)
            leader++;
    }
    return leader;
}
