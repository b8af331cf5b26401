/* Solving with one triangle of at most ROWS rows, for a block's columns of right-hand sides. SIDES threads
 * hold a column in their registers, and take its rows in turn, a run each. One such turn is a band. A smaller
 * triangle lies at the end, after rows of the identity, whose steps are skipped. */
#pragma once
#include "kernels/blocked/diagonal_zero.h"
#include "math/warp/copies.h"
#include "math/warp/group_sum.h"
#include "math/warp/run.h"

enum { ORDER = ROWS, SHARING = SIDES, OWN = ORDER / SHARING, BAND = SHARING * RUN, BANDS = ORDER / BAND };
enum { PAGE = WANTED, PAGE_BANDS = PAGE / BAND }; /* of the triangle's columns, held at once */
enum { IS_UNIT = VARIANT };                       /* if that is known beforehand */
enum { BLOCK = COLS * SHARING, BLOCK_ITEMS = 1, WARP_COLUMNS = WARP / SHARING };
enum { RESIDENT_BLOCKS = 65536 / BLOCK / LESSER(OWN * (int)sizeof(scalar) / 2 + 48, 168) };

/* A band's columns are kept from its own first row on, with zeros down to the diagonal. */
#define PITCH_OF(band) (ORDER + RUN - (band)*BAND)
#define START_OF(band) (BAND * (band) * (PITCH_OF(0) + PITCH_OF((band)-1)) / 2)

typedef struct ALIGNED(16) held_triangle {
    scalar columns[START_OF(PAGE_BANDS)];
    divisor diagonal[ORDER];
} held_triangle;

/* Those of a block, with the row of the matrix that stands for each of theirs, unless that is the same. */
typedef struct sides {
    strided matrix;
    const int *order;
} sides;

FN strided columns_from(strided a, index64 left) {
    a.data = element(a, 0, left), a.cols = LESSER(a.cols - left, COLS);
    return a;
}

FN int own_column(void) { return thread_index() / WARP * WARP_COLUMNS + warp_lane() % WARP_COLUMNS; }
FN int own_share(void) { return warp_lane() / WARP_COLUMNS; }

FN int place_of_column(int band, int col) {
    return START_OF(band) - START_OF(band - band % PAGE_BANDS) + col * PITCH_OF(band);
}

/* From that band to the end of its page. */
FN void begin_page(strided a, int first_band, held_triangle *m) {
    const int padding = ORDER - (int)a.rows;
    const bool down = runs_down(a);
    enum { HEIGHT = BLOCK / BAND };
    const int row = down ? thread_index() % HEIGHT : thread_index() / BAND,
              col = down ? thread_index() / HEIGHT : thread_index() % BAND;
    ROLLED for (int band = first_band; band < (first_band / PAGE_BANDS + 1) * PAGE_BANDS; band++) {
        const int top = band * BAND - padding, j = top + col;
        scalar *to = m->columns + place_of_column(band, col) + row;
        UNROLL_BY(2) for (int i = top + row; i < a.rows; i += HEIGHT, to += HEIGHT) {
            const bool reads = j >= 0 && j < i;
            if (sizeof(held_triangle) + (4 << 10) <=
                SHARED_LIMIT) /* else the block's memory is off the chip */
                begin_entry_copy(element(a, i, j), to, reads);
            else
                *to = reads ? *element(a, i, j) : constant(0);
        }
    }
    end_copies();
}

FN void await_page(void) {
    AWAIT_COPIES_BUT(0);
    block_sync();
}

/* The copies go on until solve_columns() needs them. */
FN void begin_triangle(const triangle *t, held_triangle *m) {
    const strided a = t->a;
    const int padding = ORDER - (int)a.rows;
    begin_page(a, padding / BAND, m);
    for (int k = thread_index(); k < ORDER; k += BLOCK)
        m->diagonal[k] =
            make_divisor(t->is_unit || k < padding ? constant(1) : *element(a, k - padding, k - padding));
}

/* A thread's entries in its column. Finding each by itself would cost as much as the steps do. */
typedef struct own_entries {
    scalar *column;
    index64 stride;
    const int *order;
    int first_row, direction;
    int padding; /* the steps from its first that lie outside the matrix */
} own_entries;

FN own_entries entries_in(const triangle *t, const sides *s) {
    const int n = (int)t->a.rows, padding = ORDER - n - own_share() * RUN;
    const own_entries e = {element(s->matrix, 0, own_column()),
                           s->matrix.row_stride,
                           s->order,
                           t->is_upper ? n - 1 + padding : -padding,
                           t->is_upper ? -1 : 1,
                           own_column() < s->matrix.cols ? padding : ORDER};
    return e;
}

FN int steps_to(int k) { return k / RUN * BAND + k % RUN; }
FN bool has_entry(const own_entries *e, int k) { return steps_to(k) >= e->padding; }

FN scalar *own_entry(const own_entries *e, int k) {
    const int i = e->first_row + steps_to(k) * e->direction;
    return e->column + (e->order ? e->order[i] : i) * e->stride;
}

/* That of entry k in the owner's run. `open` starts at the band. */
FN void take_step(int band, int owner, int k, const held_triangle *m, scalar *open) {
    const int col = owner * RUN + k, lane = owner * WARP_COLUMNS + warp_lane() % WARP_COLUMNS;
    scalar found = SHARING > 1 ? scalar_from(open[k], lane) : open[k];
    if (!IS_UNIT) found = divided(found, m->diagonal[band * BAND + col]);
    const run *column = (const run *)(m->columns + place_of_column(band, col)) + own_share();
    EACH(later, BANDS - band) {
        const run factors = column[later * SHARING];
        EACH(i, RUN) open[later * RUN + i] = sub_product(open[later * RUN + i], factors.at[i], found);
    }
    if (!IS_UNIT && owner == own_share()) open[k] = found;
}

/* A warp without columns only helps to turn the pages. */
FN void take_steps(const triangle *t, bool is_idle, held_triangle *m, scalar *z) {
    const int padding = ORDER - (int)t->a.rows, skipped = is_idle ? ORDER : padding;
    EACH(band, BANDS) {
        if (band && band % PAGE_BANDS == 0 && band * BAND > padding)
            block_sync(), begin_page(t->a, band, m), await_page();
        ROLLED for (int owner = GREATER(skipped / RUN - band * SHARING, 0); owner < SHARING; owner++) {
            EACH(k, RUN) take_step(band, owner, k, m, z + band * RUN);
        }
    }
}

/* Returns NaN unless the thread's part of x is finite, which
 * it is not if the triangle is not. All of b is read before any of x is written. */
FN real solve_columns(const triangle *t, const sides *b, const sides *x, held_triangle *m) {
    scalar z[OWN];
    real poison = 0;
    const own_entries given = entries_in(t, b);
    EACH(k, OWN) z[k] = has_entry(&given, k) ? *own_entry(&given, k) : constant(0);
    await_page();
    const bool is_idle = thread_index() / WARP * WARP_COLUMNS >= x->matrix.cols;
    if (is_idle && PAGE_BANDS == (int)BANDS) return poison;
    if (IS_COMPLEX && t->conjugates)
        EACH(k, OWN) z[k] = conjugate(z[k]);
    take_steps(t, is_idle, m, z);
    own_entries found = entries_in(t, x);
    asm volatile("" : "+r"(found.first_row)); /* or the loads' addresses would be kept in registers */
    EACH(k, OWN) {
        if (has_entry(&found, k)) *own_entry(&found, k) = as_seen(t->conjugates, z[k]);
        poison = poisoned(poison, z[k]);
    }
    return poison;
}

FN const divisor *divisors_of(const triangle *t, const held_triangle *m) {
    return m->diagonal + ORDER - t->a.rows;
}
