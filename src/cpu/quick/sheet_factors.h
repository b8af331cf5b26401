/* Factors of one matrix, which but for LU is real. Each gives up where it would not be sound, and leaves that
 * to more careful code. An entry that is not finite spoils a pivot. */
#pragma once
#include "cpu/quick/sheet.h"

enum { SPARE_COLUMNS = 2 * (PANEL + 1) }; /* that these need after the sheet's */

/* ---- Cholesky ---- */

/* L's newest column has come. Products of L with itself are then owed, for at most a panel. */
static void owe_column(const sheet *s, owed_products *owed, int k) {
    if (++owed->terms < PANEL) return;
    settle_sheet(s, owed, k + 1);
    *owed = (owed_products){column_of(s, k + 1), column_of(s, k + 1)};
}

static bool cholesky_of_sheet(const sheet *s) {
    owed_products owed = {s->data, s->data};
    for (int k = 0; k < s->n; k++) {
        number *own = column_of(s, k);
        settle_line(s, &owed, k, k, own);
        const number diagonal = (number)sqrt(own[k]), over = 1 / diagonal;
        if (!is_moderate_number(diagonal)) return false;
        for (int i = top_of_vector(k); i < s->end; i += LANES)
            *vector_at(own, i) = from_row_on(k + 1, i, *vector_at(own, i) * over);
        own[k] = diagonal, owe_column(s, &owed, k);
    }
    return true;
}

/* ---- LU ---- */

/* Row `far` becomes row k of U, of which the panel keeps each part as a column. */
FN void find_row_of_u(const sheet *s, int parts, const owed_products *owed, int k, int far, number *row) {
    const sheet turned = {.end = s->width, .pitch = s->pitch};
    const index64 pitch = s->pitch;
    number *const first = column_of(s, k + 1), *const end = column_of(s, s->n);
    EACH(part, parts)
        *vector_at(row + part * pitch, top_of_vector(k)) = *vector_at(row + part * pitch, s->width - LANES) =
            splat(0);
    for (number *column = first, *to = row + k + 1; column < end; column += pitch, to++)
        EACH(part, parts)
            to[part * pitch] = column[far + part], column[far + part] = column[k * parts + part];
    EACH(part, parts)
        settle_line(&turned, &(owed_products){owed->right, owed->left, owed->terms}, k, k * parts + part,
                    row + part * pitch);
    for (number *column = first, *from = row + k + 1; column < end; column += pitch, from++)
        EACH(part, parts) column[k * parts + part] = from[part * pitch];
}

/* Crout's order. The panel's columns of L are copied without what is above them, and its rows of U are kept
 * as columns too. Both are then summed alike, so a repeated real row cancels exactly. A complex product is
 * two real ones: the column of L by the real parts of the row, and i times that column by the imaginary
 * parts. */
FN bool eliminate_in_sheet(const sheet *s, int parts, int *pivots) {
    number *l = column_of(s, s->width), *u = column_of(s, s->width + PANEL);
    for (int k = 0; k < s->n; k++) {
        const int near = k * parts, terms = near % PANEL, top = top_of_vector(near);
        const owed_products owed = {l, u, terms};
        number *own = column_of(s, k), *column = l + terms * s->pitch, pivot[2], over[2];
        for (int i = top; i < s->end; i += LANES) *vector_at(column, i) = *vector_at(own, i);
        settle_line(s, &owed, near, k, column);
        const int far = find_peak(s, column, near, true);
        pivots[k] = far / parts;
        EACH(part, parts) pivot[part] = column[far + part];
        if (!invert_if_moderate(pivot, parts, over)) return false;
        swap_rows_in(s->data, s->pitch, k, near, far, parts),
            swap_rows_in(l, s->pitch, terms + 1, near, far, parts);
        find_row_of_u(s, parts, &owed, k, far, u + terms * s->pitch);
        for (int i = top; i < s->end; i += LANES) {
            const mask is_below = lane_numbers() >= near + parts - i;
            const real x =
                pick(is_below, divided_by(*vector_at(column, i), pivot, over, parts, false), splat(0));
            *vector_at(column, i) = x, *vector_at(own, i) = pick(is_below, x, *vector_at(own, i));
            if (parts == 2) *vector_at(column + s->pitch, i) = times_i(x, false);
        }
        EACH(part, parts) own[near + part] = pivot[part];
        if (terms + parts == PANEL) settle_sheet(s, &(owed_products){l, u, PANEL}, k + 1);
    }
    return true;
}

static bool lu_of_sheet(const sheet *s, int *pivots) {
    return s->parts == 1 ? eliminate_in_sheet(s, 1, pivots) : eliminate_in_sheet(s, 2, pivots);
}

/* ---- Pivoted Cholesky ---- */

/* `rest` is the diagonal of A - L L^T. */
static void add_pivoted_column(const sheet *s, const owed_products *owed, int k, int best, number *rest) {
    const number diagonal = (number)sqrt(rest[best]), over = 1 / diagonal;
    number *own = column_of(s, k), *line = own;
    if (best != k) {
        line = rest + s->pitch;
        *vector_at(line, top_of_vector(k)) = splat(0);
        read_line(s, k, best, line), line[best] = line[k], move_line(s, k, best);
        swap_rows_in(s->data, s->pitch, k, k, best, 1), rest[best] = rest[k];
    }
    settle_line(s, owed, k, k, line);
    for (int i = top_of_vector(k); i < s->end; i += LANES) {
        const real x = *vector_at(own, i) = from_row_on(k + 1, i, *vector_at(line, i) * over);
        *vector_at(rest, i) -= x * x;
    }
    own[k] = diagonal;
}

/* Gives the rank, or -1 if the matrix needs the careful code. Whatever is not finite fails the last test. */
static int pivoted_cholesky_of_sheet(const sheet *s, const crew_parameters *p, int *order) {
    const int n = s->n;
    const number far = (number)0x1p60;
    number *rest = column_of(s, s->end), largest = 0;
    for (int i = 0; i < s->end; i++)
        order[i] = i, rest[i] = column_of(s, i)[i], largest = GREATER((number)fabs(rest[i]), largest);
    if (!(largest > 1 / far && largest < far)) return -1;
    const number least = (number)p->atol + (number)p->rtol * largest,
                 slack = least + (number)(100 * n) * EPS * largest;
    owed_products owed = {s->data, s->data};
    int rank = 0;
    for (; rank < n; rank++) {
        const int best = find_peak(s, rest, rank, false), row = order[best];
        if (!(rest[best] > least)) break;
        order[best] = order[rank], order[rank] = row, add_pivoted_column(s, &owed, rank, best, rest);
        owe_column(s, &owed, rank);
    }
    settle_sheet(s, &owed, rank);
    mask is_small = everywhere(true);
    for (int j = rank; j < n; j++) {
        number *own = column_of(s, j);
        own[j] = rest[j];
        for (int i = top_of_vector(j); i < s->end; i += LANES)
            is_small &= magnitude(from_row_on(j, i, *vector_at(own, i))) <= slack,
                *vector_at(own, i) = splat(0);
    }
    return any(is_not(is_small)) ? -1 : rank;
}

/* ---- LDL ---- */

/* The sheet keeps L's columns as they were found. The panel's copies, and those of L D, follow the later
 * swaps. */
typedef struct ldl_panel {
    number *l, *ld;
    int width;
} ldl_panel;

FN owed_products owed_by(const ldl_panel *p) { return (owed_products){p->l, p->ld, p->width}; }

/* Row and column j of what remains at step k, as column `place` of L D. */
static number *remaining_line(const sheet *s, const ldl_panel *p, int k, int j, int place) {
    const owed_products owed = owed_by(p);
    number *line = p->ld + place * s->pitch;
    *vector_at(line, top_of_vector(k)) = splat(0);
    read_line(s, k, j, line), settle_line(s, &owed, k, j, line);
    return line;
}

/* Gives the pivot, and leaves the block's columns next in L D. */
static int choose_sheet_block(const sheet *s, const ldl_panel *p, int k) {
    const number alpha = (number)0.6403882032022076;
    number *column = remaining_line(s, p, k, k, p->width);
    if (k + 1 == s->n) return k;
    const int far = find_peak(s, column, k + 1, true);
    const number own = (number)fabs(column[k]), in_column = (number)fabs(column[far]);
    if (!(own < alpha * in_column)) return k;

    number *row = remaining_line(s, p, k, far, p->width + 1);
    const number other = row[far];
    row[far] = 0;
    const number in_row = (number)fabs(row[find_peak(s, row, k, true)]);
    row[far] = other;
    if (own > 0 && own >= alpha * in_column * (in_column / in_row)) return k;
    if (fabs(other) < alpha * in_row) return -1 - far;
    for (int i = top_of_vector(k); i < s->end; i += LANES) *vector_at(column, i) = *vector_at(row, i);
    return far;
}

/* These two give what they have divided by, or NaN if the block is not finite. */
static number divide_sheet_single(const sheet *s, const ldl_panel *p, int k) {
    const number *x = p->ld + p->width * s->pitch, by = x[k], over = 1 / by;
    number *own = column_of(s, k), *copy = p->l + p->width * s->pitch;
    for (int i = top_of_vector(k); i < s->end; i += LANES)
        *vector_at(own, i) = *vector_at(copy, i) =
            from_row_on(k + 1, i, quotient_by(*vector_at(x, i), splat(by), splat(over)));
    return own[k] = by;
}

static number divide_sheet_pair(const sheet *s, const ldl_panel *p, int k) {
    const number *x = p->ld + p->width * s->pitch, *y = x + s->pitch, by = x[k + 1];
    const number first = x[k] / by, second = y[k + 1] / by, t = 1 / by / (first * second - 1);
    number *own = column_of(s, k), *next = own + s->pitch, *copy = p->l + p->width * s->pitch;
    for (int i = top_of_vector(k); i < s->end; i += LANES) {
        const real u = from_row_on(k + 2, i, *vector_at(x, i)), v = from_row_on(k + 2, i, *vector_at(y, i));
        *vector_at(own, i) = *vector_at(copy, i) = t * (u * second - v);
        *vector_at(next, i) = *vector_at(copy + s->pitch, i) = t * (v * first - u);
    }
    own[k] = x[k], next[k + 1] = y[k + 1];
    own[k + 1] = by;
    return by + 0 * first + 0 * second;
}

static bool ldl_of_sheet(const sheet *s, int *pivots) {
    ldl_panel p = {column_of(s, s->end), column_of(s, s->end + PANEL + 1)};
    for (int k = 0; k < s->n;) {
        const int pivot = choose_sheet_block(s, &p, k), order = pivot < 0 ? 2 : 1;
        const int near = k + order - 1, far = pivot < 0 ? -1 - pivot : pivot;
        if (far != near) {
            move_line(s, near, far), swap_rows_in(p.l, s->pitch, p.width, near, far, 1);
            swap_rows_in(p.ld, s->pitch, p.width + order, near, far, 1);
        }
        const number by = order == 1 ? divide_sheet_single(s, &p, k) : divide_sheet_pair(s, &p, k);
        if (!is_moderate_number(by)) return false;
        pivots[k] = pivots[near] = pivot, k += order, p.width += order;
        if (p.width < PANEL) continue;
        const owed_products owed = owed_by(&p);
        settle_sheet(s, &owed, k), p.width = 0;
    }
    return true;
}
