/* Divide and conquer by a team, a solution a line: blocks of 2, 4, 8, ... lines are merged. QL is one long
 * recurrence that every thread would repeat; here each thread has its own work from start to end.
 *
 * Each line keeps a vector on each side, as long as its block. When two blocks merge, each new vector is a
 * sum over the old ones. */
#pragma once
#include "math/team/merge.h"

typedef struct divide_memory {
    merge_board board;
    bool with_vectors;
    real *passed; /* between the two null vectors of a bidiagonal */
    run *kept;    /* the vectors: [sides][order][KEPT_RUNS] */
} divide_memory;

/* Half the order, and padding that spreads the lines over the banks. */
#define KEPT_RUNS(order) ((order) / 2 * NUMBER_BYTES / 16 + 1)
#define KEPT_VECTORS(order, is_squared, with_vectors)                                                        \
    (((is_squared) ? 2 : 1) * ((with_vectors) ? (order) : 1))
#define DIVIDE_WORK_BYTES(order, is_squared, with_vectors)                                                   \
    (ROOM(pole, order) + ROOM(found_root, order) + (order)*TERM_BYTES(is_squared) +                          \
     ROOM(real, (is_squared) ? (order) : 1) +                                                                \
     ROOM(run, KEPT_VECTORS(order, is_squared, with_vectors) * KEPT_RUNS(order)))

FN divide_memory take_divide_memory(team t, bool is_squared, bool with_vectors, char **work) {
    divide_memory m;
    m.board.kind = make_secular(is_squared, MOST_ORDER), m.with_vectors = with_vectors;
    m.board.poles = TAKE(work, pole, t.order);
    m.board.roots = TAKE(work, found_root, t.order);
    m.board.terms = take_bytes(work, t.order * TERM_BYTES(is_squared));
    m.passed = TAKE(work, real, is_squared ? t.order : 1);
    m.kept = TAKE(work, run, KEPT_VECTORS(t.order, is_squared, with_vectors) * KEPT_RUNS(t.order));
    return m;
}

FN real *kept_vector(team t, int side, int line, const divide_memory *m) {
    return (real *)(m->kept + side * t.order * KEPT_RUNS(t.order) + line * KEPT_RUNS(t.order));
}

/* A vector is dealt out among the parts once it is long enough; until then each part has all of it. */
FN bool is_dealt(team t, int length) { return length >= RUN * t.parts; }
FN int held_entries(team t, int length) { return is_dealt(t, length) ? length / t.parts : length; }
FN int held_position(team t, int length, int e) { return is_dealt(t, length) ? position(t, e) : e; }

FN merge_site team_site(team t, int half) {
    int line = own_line(t), hinge = (line & -(2 * half)) + half - 1;
    merge_site at = {line, line & (2 * half - 1), hinge, hinge + half, hinge + half < t.order - 1};
    return at;
}

/* Finds the line's new value when blocks of `half` lines merge, and publishes what vectors need. */
FN void merge_values(team t, int half, const real *d, const real *e, const divide_memory *m, merge *how,
                     solution *found) {
    const merge_board *board = &m->board;
    const secular kind = board->kind;
    const merge_site at = team_site(t, half);
    const int start = at.line & -(2 * half);
    const bool writes = own_part(t) == 0;
    joint between = {0, e[at.hinge], 0, 0};
    if (kind.is_squared) {
        if (writes) m->passed[at.line] = inner_entry(at, found);
        team_sync(t);
        between.d = d[at.hinge], between.upper = m->passed[at.hinge], between.lower = m->passed[at.last];
    }
    pole own_pole = pose_merge(kind, at, between, found, how);
    if (writes) board->poles[at.line] = own_pole;
    team_sync(t);

    found_root own_root = find_root(t, kind, board->poles + start, 2 * half, at.own);
    how->x = own_root.x;
    if (writes) board->roots[at.line] = own_root;
    team_sync(t);

    real size = exact_z(t, kind, board->roots + start, 2 * half, weighed_by(kind, at) - start);
    if (writes) weigh_line(board, at, how, found, size);
    team_sync(t);
    settle_merge(kind, at, how, found);
}

/* The line's new vector on one side. `half` must be a constant. */
FN void merge_vectors(team t, int half, int side, const divide_memory *m, const merge *how, solution *found,
                      real *vector) {
    const secular kind = m->board.kind;
    const merge_site at = team_site(t, half);
    const int held = m->with_vectors ? held_entries(t, half) : 0;
    real square = 0, edge[2] = {0, 0}, step = -how->x.step;
    EACH(block, 2) {
        EACH(e, held) vector[block * held + e] = 0;
        /* Four at a time would be no faster, and much slower to compile. */
        UNROLL_BY(2) for (int k = 0; k < half; k++, step += kind.step) {
            const int i = at.hinge + 1 + (block - 1) * half + k;
            const old_line old = {i, step, i == at.line, k == half - 1, block == 0};
            const real u = mix_entry(&m->board, at, side, how, old);
            square += u * u, edge[block] += u * edge_of(&m->board, i);
            if (!m->with_vectors) continue;
            const real *kept = kept_vector(t, side, i, m);
            EACH(e, held) vector[block * held + e] += u * kept[held_position(t, half, e)];
        }
    }
    real over = keeps_length(kind, at, side, how) ? 1 : inverse_root(square);
    if (side == vector_sides(kind) - 1) found->first = edge[0] * over, found->last = edge[1] * over;
    EACH(block, 2)
        EACH(e, held) vector[block * held + e] *= over;
}

/* Replaces the line's old vectors, once every line is done with them. */
FN void merge_and_keep(team t, int half, const divide_memory *m, const merge *how, solution *found) {
    const int sides = vector_sides(m->board.kind);
    real vector[MOST_OWN];
    SPAN(side, m->with_vectors ? 0 : sides - 1, sides) {
        merge_vectors(t, half, side, m, how, found, vector);
        team_sync(t);
        if (m->with_vectors && (is_dealt(t, half) || own_part(t) == 0))
            EACH(e, 2 * held_entries(t, half))
                kept_vector(t, side, own_line(t), m)[held_position(t, half, e)] = vector[e];
    }
}

FN solution solve_pairs(team t, const real *d, const real *e, const divide_memory *m) {
    const int top = own_line(t) & -2, sides = vector_sides(m->board.kind);
    const bool is_second = own_line(t) & 1;
    const pair_solution pair =
        m->board.kind.is_squared ? two_columns(d[top], e[top], top == t.order - 2 ? d[top + 1] : 0, is_second)
                                 : torn_pair(d, e, top, is_second);
    if (m->with_vectors && own_part(t) == 0)
        EACH(side, sides)
            EACH(k, 2) kept_vector(t, side, own_line(t), m)[k] = pair.vector[side][k];
    const solution found = {pair.value, pair.vector[sides - 1][0], pair.vector[sides - 1][1]};
    return found;
}

/* d and e (e[i] joins lines i and i + 1; the last is 0) are in shared memory. Finds the line's value, in no
 * order, and the last merge, from which merge_vectors() for half the order makes its vectors. A line whose
 * row and column are zero, at either end of the matrix, keeps its own unit vectors. */
FN void divide_and_conquer(team t, const real *d, const real *e, const divide_memory *m, merge *how,
                           solution *found) {
    *found = solve_pairs(t, d, e, m);
    ROLLED for (int pairs = 1;; pairs *= 2) {
        const int half = 2 * pairs; /* so the compiler sees that the poles come in fours */
        merge_values(t, half, d, e, m, how, found);
        if (half == t.order / 2) return;
        if (half == 2) merge_and_keep(t, 2, m, how, found);
        if (half == 4 && t.order > 8) merge_and_keep(t, 4, m, how, found);
        if (half == 8 && t.order > 16) merge_and_keep(t, 8, m, how, found);
        if (half == 16 && t.order > 32) merge_and_keep(t, 16, m, how, found);
        if (half == 32 && t.order > 64) merge_and_keep(t, 32, m, how, found);
    }
}

/* A line's eigenvalue or singular value, its place among the matrix's, and the matrix's status. */
typedef struct line_value {
    real value;
    int place, info;
} line_value;

/* How many values go before this line's in ascending order, among the lines that `count`. */
FN int place_in_order(team t, real value, bool counts, real *values) {
    const int own = own_line(t);
    int place = 0;
    if (own_part(t) == 0) values[own] = counts ? value : infinity();
    team_sync(t);
    UNROLL_BY(16)
    for (int j = 0; j < t.order; j++) place += (values[j] < value) | ((values[j] == value) & (j < own));
    return place;
}
