/* The steps of iteration.h. A member has a block for each part of its sums, and their warps share out its
 * squares. */
#pragma once
#include "kernels/blocked/passing_over.h"
#include "kernels/member_matrix.h"
#include "kernels/split/iteration.h"
#include "kernels/split/split_numbers.h"

enum { BLOCK = ITERATION_WARPS * WARP, BLOCK_ITEMS = 1, HELD = ITERATION_SQUARES_HELD };

typedef struct block_memory {
    double sums[BLOCK];
} block_memory;

enum { KEEPS_SPLIT = DTYPE == 0, RESIDENT_BLOCKS = KEEPS_SPLIT ? 4 : 2 };

/* What a thread has of a square. */
typedef struct entries {
    real x[2];
} entries;

FN real read_entry(strided a, int reads, int i, int j) {
    if (i >= a.rows || j >= a.cols) return 0;
    if (reads == READS_KEPT_MEAN) return (*element(a, i, j) + *element(a, j, i)) / 2;
    return reads == READS_LOWER && i < j ? *element(a, j, i) : *element(a, i, j);
}

FN entries read_square(strided a, int reads, int top, int left) {
    entries own;
    if (KEEPS_SPLIT && reads >= READS_KEPT && left < a.cols) {
        const split_pair kept = load_square(square_at(a, top, left));
        const split_pair mirror =
            reads == READS_KEPT ? kept : transposed_square(load_square(square_at(a, left, top)));
        EACH(k, 2) own.x[k] = (joined(kept, k) + joined(mirror, k)) / 2;
    } else {
        EACH(k, 2) own.x[k] = read_entry(a, reads, top + own_row(), left + own_column(k));
    }
    return own;
}

FN void write_square(strided a, const iteration_parameters *p, int top, int left, entries own,
                     double factor) {
    const bool splits = KEEPS_SPLIT && p->reads < READS_KEPT;
    EACH(k, 2) {
        const int i = top + own_row(), j = left + own_column(k);
        const bool is_inside = i < a.rows && j < a.cols;
        own.x[k] = (real)(own.x[k] * factor + (i == j && is_inside ? p->shift : 0));
        if (!splits && is_inside) *element(a, i, j) = own.x[k];
    }
    if (splits && left < a.cols)
        store_square(square_at(a, top, left), split((float)own.x[0], (float)own.x[1]));
}

/* Writes the source times the factor, if there is a result. Gives the thread's sum of its squares. */
FN double go_over(const record *r, index64 member, int part, double factor) {
    const iteration_parameters *p = &r->launch.iteration;
    const strided from = required_member(r, ITERATION_SOURCE, member),
                  to = strided_member(r, ITERATION_RESULT, member);
    const int across = ((int)from.cols - 1) / (HELD * SQUARE) + 1,
              strips = (((int)from.rows - 1) / SQUARE + 1) * across;
    double sum = 0;
    ROLLED for (int strip = part * ITERATION_WARPS + thread_index() / WARP; strip < strips;
                strip += p->parts * ITERATION_WARPS) {
        const int top = strip / across * SQUARE, left = strip % across * HELD * SQUARE;
        entries held[HELD];
        EACH(k, HELD) held[k] = read_square(from, p->reads, top, left + k * SQUARE);
        EACH(k, HELD) {
            EACH(j, 2) sum += (double)held[k].x[j] * held[k].x[j];
            if (to.data) write_square(to, p, top, left + k * SQUARE, held[k], factor);
        }
    }
    return sum;
}

/* For the first thread. */
FN double block_total(double own, block_memory *m) {
    m->sums[thread_index()] = own;
    for (int apart = BLOCK / 2; apart > 0; apart /= 2) {
        block_sync();
        if (thread_index() < apart) m->sums[thread_index()] += m->sums[thread_index() + apart];
    }
    return thread_index() == 0 ? m->sums[0] : 0;
}

FN real *size_of(const record *r, index64 member) { return real_entry(r, SIZES_OPERAND, member, 0); }

FN double *squares_of(const record *r, index64 member) {
    const stack *s = &r->operand[ITERATION_SQUARES];
    return (double *)s->data + member_offset(r, s, member);
}

FN double measured_norm(const record *r, index64 member, block_memory *m) {
    double sum = 0;
    for (int part = thread_index(); part < r->operand[ITERATION_SQUARES].rows; part += BLOCK)
        sum += squares_of(r, member)[part];
    return sqrt(block_total(sum, m));
}

/* Near the ends of the range, the usual way knows what to report. In double precision the squares set them.
 */
FN bool is_well_in_range(double norm) {
    return NUMBER_BYTES == 4 ? norm > 0x1p-100 && norm < 0x1p126 : norm > 0x1p-450 && norm < 0x1p500;
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const iteration_parameters *p = &r->launch.iteration;
    const index64 member = block / p->parts;
    const int part = (int)(block % p->parts);
    const bool leads = thread_index() == 0;
    if (p->step == ITERATION_REPORT) {
        const stack *mask = &r->operand[ITERATION_RESULT];
        if (leads) ((int *)mask->data)[member_offset(r, mask, member)] = is_passed_over(r, member);
    } else if (p->step == ITERATION_WEIGH) {
        const double norm = measured_norm(r, member, m);
        if (leads) *size_of(r, member) = is_well_in_range(norm) ? (real)norm : infinity();
    } else if (is_passed_over(r, member)) {
        return;
    } else if (p->step == ITERATION_JUDGE) {
        const double norm = measured_norm(r, member, m);
        if (leads && !(norm <= p->tolerance)) *size_of(r, member) = infinity();
    } else if (p->step == ITERATION_MEASURE) {
        const double sum = block_total(go_over(r, member, part, 0), m);
        if (leads) squares_of(r, member)[part] = sum;
    } else {
        go_over(r, member, part, p->factor * pow((double)*size_of(r, member), p->power));
    }
}
