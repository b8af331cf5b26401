#include "cpu/fused/dot_tiles.h"

/* The other factor of a term, or 0 if it lacks this one. */
static int partner(const cells *c, int id, int term, int factor) {
    const int a = operand_of(c, &c->all[id], 2 * term), b = operand_of(c, &c->all[id], 2 * term + 1);
    return a == factor ? b : b == factor ? a : 0;
}

static bool has_factors(const cells *c, const dot_tile *t, int term, int *factors) {
    int *of_columns = factors + t->rows;
    for (int j = 0; j < t->cols; j++)
        if (!(of_columns[j] = partner(c, t->cell[j], term, factors[0]))) return false;
    for (int i = 1; i < t->rows; i++) {
        const int *row = t->cell + (ptrdiff_t)i * t->cols;
        factors[i] = partner(c, row[0], term, of_columns[0]);
        for (int j = 0; j < t->cols; j++)
            if (partner(c, row[j], term, factors[i]) != of_columns[j]) return false;
    }
    return true;
}

bool factors_of_term(const cells *c, const dot_tile *t, int term, int *factors) {
    for (int k = 0; k < 2; k++) {
        factors[0] = operand_of(c, &c->all[t->cell[0]], 2 * term + k);
        if (has_factors(c, t, term, factors)) return true;
    }
    return false;
}

static bool is_tile(const cells *c, const dot_tile *t) {
    int factors[TILE_ROWS + TILE_COLS];
    for (int term = 0; term < t->terms; term++)
        if (!factors_of_term(c, t, term, factors)) return false;
    return true;
}

static bool can_follow(const cells *c, const cell *x, int first) {
    const cell *model = &c->all[first];
    bool can = x->op == CELL_DOT && x->count == model->count && x->type == model->type;
    for (int k = 0; can && k < x->count; k++) can = operand_of(c, x, k) < first;
    return can;
}

dot_tile find_dot_tile(const cells *c, int first) {
    dot_tile t = {.terms = c->all[first].count / 2, .cell = {first}};
    int count = 1;
    for (const cell *x = c->all + first + 1; x < c->all + c->count && count < COUNT_OF(t.cell); x++) {
        if (x->last_use == UNUSED_CELL || x->is_uniform != c->all[first].is_uniform) continue;
        if (!can_follow(c, x, first)) break;
        t.cell[count++] = (int)(x - c->all);
    }
    for (t.rows = TILE_ROWS;; t.rows--)
        for (t.cols = TILE_COLS; t.cols >= t.rows; t.cols--)
            if (t.rows * t.cols <= count && is_tile(c, &t)) return t;
}
