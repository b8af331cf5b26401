/* The sweeps that verify and refine a solution; sparse/verify.h says how they are used.
 *
 * They improve a vector y, which is in `guess`, by a correction that CGNR finds in `x`:
 *
 *     (A'A + D^2) x = zoom (A'(b - A y) - D^2 y) = A' r + h
 *
 * The power of two `zoom` brings a small correction back to where its products do not underflow. */
#pragma once
#include "kernels/sparse/krylov.h"

/* From -1 to 1, and the same on every device and rank: the index, scrambled by multiplying and folding. */
FN double random_entry(index64 j) {
    unsigned long long bits = (unsigned long long)j + 1;
    EACH(round, 3) bits *= 0x9E3779B97F4A7C15ULL, bits ^= bits >> 29;
    return (double)(bits >> 11) * 0x1p-52 - 1;
}

/* An empty column has nothing to find out. */
FN void visit_draw_probe(const solve_state *k, index64 j) {
    double unit = k->scaled_probe ? get(k->weights, j) : 1;
    put(k->guess, j, get(k->norms, j) == 0 ? 0 : unit * random_entry(j));
}

/* Rounding error in A' r reaches x through the square of the condition number. So each term is split in two
 * (Rump, Ogita and Oishi, 2008). Adding and subtracting a large power of two leaves its coarse part, and
 * those add up exactly in any order. The fine parts are summed by a second sweep, and are too small to do
 * harm. */
FN double coarse_part(const solve_state *k, double a, double r) {
    return k->splitter > 0 ? fma(a, r, k->splitter) - k->splitter : 0;
}

FN double fine_part(const solve_state *k, double a, double r) {
    return k->splitter > 0 ? fma(a, r, -coarse_part(k, a, r)) : a * r;
}

FN void visit_exact_gradient(const solve_state *k, index64 j, double fine, double *sums) {
    visit_gradient(k, j, k->splitter > 0 ? k->squares[j] + fine : fine, sums);
}

/* The steps round r afresh each time, which buries a gradient below eps |A| |r|. So at full rank all of the
 * right-hand side goes into h. At lower rank that would not do: the rounding error in h would lie partly
 * outside the range of A', and the steps would follow it without end. */
FN void visit_begin_correction(const solve_state *k, index64 i, double *sums) {
    if (i < k->rows)
        sums[SUM_RESIDUAL] += square(put(k->r, i, k->keeps_residual ? k->zoom * get(k->r, i) : 0));
    if (i >= k->cols) return;
    double d = damping(k, i);
    put(k->h, i, k->zoom * (k->keeps_residual ? -d * (d * get(k->guess, i)) : get(k->s, i)));
    put(k->x, i, 0), put(k->p, i, 0);
}

FN double corrected(const solve_state *k, index64 j) {
    return get(k->guess, j) + (k->correcting ? get(k->x, j) / k->zoom : 0);
}

FN void visit_sizes(const solve_state *k, index64 j, double *sums) {
    double y = corrected(k, j), norm = get(k->norms, j);
    sums[SUM_PLAIN] += square(y), sums[SUM_WEIGHTED] += square(norm * y);
    sums[SUM_NORMS] += square(norm), sums[SUM_INVERSE_NORMS] += square(ratio_or_zero(1, norm));
}

/* The leftover is the move that the remaining gradient asks of each entry, if the others stay still. */
FN void visit_correct(const solve_state *k, index64 j, double *sums) {
    double move = get(k->x, j) / k->zoom, s = get(k->s, j) / k->zoom, norm = get(k->norms, j);
    double leftover = s == 0 ? 0 : s / norm / norm;
    put(k->guess, j, corrected(k, j));
    sums[SUM_PLAIN] += square(move), sums[SUM_WEIGHTED] += square(norm * move);
    sums[SUM_PLAIN_LEFTOVER] += square(leftover), sums[SUM_WEIGHTED_LEFTOVER] += square(norm * leftover);
}

/* Between D x and D y. */
FN void visit_damped_angle(const solve_state *k, index64 j, double *sums) {
    double d = damping(k, j), d_x = d * get(k->x, j), d_y = d * get(k->guess, j);
    sums[SUM_OVERLAP] += d_x * d_y, sums[SUM_DAMPING] += d * d;
    sums[SUM_DAMPED_X] += d_x * d_x, sums[SUM_DAMPED_STEP] += d_y * d_y;
}

/* A row is unmet if its residual is more than rounding error in that row's own size. */
FN void visit_row_sizes(const solve_state *k, index64 i, double row_squares, double *sums) {
    sums[SUM_ROW_WEIGHTED] += row_squares * square(get(k->r, i));
    sums[SUM_UNMET_ROWS] += fabs(get(k->r, i)) <= k->row_tolerance * sqrt(row_squares) ? 0 : 1;
}
