#include "routine/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- The list ---- */

static bool holds(cells *c, reams_status status) {
    if (c->status == REAMS_OK) c->status = status;
    return c->status == REAMS_OK;
}

void open_cells(cells *c) {
    *c = (cells){0};
    if (holds(c, GROW(c->all, 0)))
        c->all[c->count++] = (cell){CELL_CONSTANT, REAMS_INT32, .is_uniform = true};
}

void release_cells(cells *c) {
    for (int k = 0; k < c->record_count; k++) free(c->records[k]);
    free(c->all), free(c->operands), free(c->table), free((void *)c->records);
}

static int *slot_in_table(const cells *c, const cell *x, const int *operands) {
    uint64_t hash = (uint64_t)x->whole ^ (uint64_t)(x->op * 8 + x->type);
    for (int k = 0; k <= x->count; k++)
        hash = (hash ^ hash >> 29 ^ (k < x->count ? (uint64_t)operands[k] << 8 : 0)) * 0x9e3779b97f4a7c15ULL;
    for (hash >>= 32;; hash++) {
        int *slot = &c->table[hash & (uint64_t)(c->table_size - 1)];
        const cell *y = &c->all[*slot];
        if (!*slot ||
            (y->op == x->op && y->type == x->type && y->whole == x->whole && y->count == x->count &&
             y->detail == x->detail && !y->is_hidden &&
             (!x->count || !memcmp(c->operands + y->first, operands, (size_t)x->count * sizeof *operands))))
            return slot;
    }
}

static bool has_effects(cell_op op) {
    return op == CELL_RESULT || op == CELL_CARRIED || (op >= CELL_LOAD && op != CELL_CALL);
}

static reams_status make_room_in_table(cells *c) {
    if (2 * c->count < c->table_size) return REAMS_OK;
    free(c->table), c->table_size = (int)larger(4 * (int64_t)c->table_size, 1024);
    if (!(c->table = host_zeros(c->table_size * (int64_t)sizeof *c->table))) return REAMS_ERROR_MEMORY;
    for (int id = 1; id < c->count; id++)
        if (!has_effects(c->all[id].op) && !c->all[id].is_hidden)
            *slot_in_table(c, &c->all[id], c->operands + c->all[id].first) = id;
    return REAMS_OK;
}

int add_cell(cells *c, cell x, int count, const int *operands) {
    if (c->status != REAMS_OK || !holds(c, make_room_in_table(c)) || !holds(c, GROW(c->all, c->count)))
        return 0;
    x.first = c->operand_count, x.count = count;
    int *slot = has_effects(x.op) ? NULL : slot_in_table(c, &x, operands);
    if (slot && *slot) return *slot;
    x.is_uniform |= slot || x.op == CELL_RESULT;
    for (int k = 0; k < count; k++) {
        if (!holds(c, GROW(c->operands, c->operand_count))) return 0;
        c->operands[c->operand_count++] = operands[k], x.is_uniform &= c->all[operands[k]].is_uniform;
    }
    if (slot) *slot = c->count;
    c->all[c->count] = x;
    return c->count++;
}

void hide_cells_from(cells *c, int start) {
    for (int id = start; id < c->count; id++) c->all[id].is_hidden = c->all[id].op != CELL_CONSTANT;
}

const record *intern_record(cells *c, const record *r) {
    for (int k = 0; k < c->record_count; k++)
        if (!memcmp((const char *)c->records[k], (const char *)r, sizeof *r)) return c->records[k];
    const reams_status grown = grow_list((void **)&c->records, c->record_count, sizeof(record *));
    record *copy = holds(c, grown) ? host_bytes(sizeof *copy) : NULL;
    if (!holds(c, copy ? REAMS_OK : REAMS_ERROR_MEMORY) || !copy) return r;
    return c->records[c->record_count++] = memcpy(copy, r, sizeof *r);
}

/* ---- Folding ---- */

int whole_cell(cells *c, reams_dtype type, int64_t x) {
    cell constant = {CELL_CONSTANT, type};
    if (is_integer(type))
        constant.whole = type == REAMS_INT32 ? (int32_t)x : x;
    else
        constant.real = type == REAMS_FLOAT32 ? (float)x : (double)x;
    return add_cell(c, constant, 0, NULL);
}

int real_cell(cells *c, reams_dtype type, double x) {
    if (!is_integer(type))
        return add_cell(c, (cell){CELL_CONSTANT, type, .real = type == REAMS_FLOAT32 ? (float)x : x}, 0,
                        NULL);
    const int64_t most = type == REAMS_INT32 ? INT32_MAX : INT64_MAX;
    return whole_cell(c, type,
                      isnan(x)                 ? 0
                      : x >= (double)most      ? most
                      : x <= -(double)most - 1 ? -most - 1
                                               : (int64_t)x);
}

static bool is_known(const cells *c, int a) { return c->all[a].op == CELL_CONSTANT; }
static double real_in(const cell *x) { return is_integer(x->type) ? (double)x->whole : x->real; }
static bool is_just(const cells *c, int a, double x) { return is_known(c, a) && real_in(&c->all[a]) == x; }

int convert_cell(cells *c, reams_dtype type, int a) {
    const cell x = c->all[a];
    if (x.type == type) return a;
    if (!is_known(c, a)) return add_cell(c, (cell){CELL_CONVERT, type}, 1, &a);
    return is_integer(x.type) ? whole_cell(c, type, x.whole) : real_cell(c, type, x.real);
}

int unary_cell(cells *c, cell_op op, int a) {
    const cell x = c->all[a];
    if (op == CELL_NEGATE && x.op == CELL_NEGATE) return operand_of(c, &x, 0);
    if (!is_known(c, a) || is_integer(x.type) || op == CELL_POWER_BELOW)
        return add_cell(c, (cell){op, x.type}, 1, &a);
    return real_cell(c, x.type, op == CELL_NEGATE ? -x.real : op == CELL_ABS ? fabs(x.real) : sqrt(x.real));
}

/* Double precision rounds these as single precision would. */
static int fold_binary(cells *c, cell_op op, int a, int b) {
    const cell x = c->all[a], y = c->all[b];
    const bool is_whole = is_integer(x.type);
    const bool is_less = is_whole ? x.whole < y.whole : x.real < y.real;
    const bool is_equal = is_whole ? x.whole == y.whole : x.real == y.real,
               is_lost = !is_whole && isnan(x.real);
    const uint64_t i = (uint64_t)x.whole, j = (uint64_t)y.whole;
    switch (op) {
    case CELL_ADD:
        return is_whole ? whole_cell(c, x.type, (int64_t)(i + j)) : real_cell(c, x.type, x.real + y.real);
    case CELL_SUBTRACT:
        return is_whole ? whole_cell(c, x.type, (int64_t)(i - j)) : real_cell(c, x.type, x.real - y.real);
    case CELL_MULTIPLY:
        return is_whole ? whole_cell(c, x.type, (int64_t)(i * j)) : real_cell(c, x.type, x.real * y.real);
    case CELL_DIVIDE: return real_cell(c, x.type, x.real / y.real);
    case CELL_MIN: return is_less || is_lost ? a : b;
    case CELL_MAX: return (is_whole ? x.whole > y.whole : x.real > y.real) || is_lost ? a : b;
    case CELL_LESS: return whole_cell(c, REAMS_INT32, is_less);
    case CELL_AT_MOST: return whole_cell(c, REAMS_INT32, is_less || is_equal);
    case CELL_EQUAL: return whole_cell(c, REAMS_INT32, is_equal);
    case CELL_UNEQUAL: return whole_cell(c, REAMS_INT32, !is_equal);
    default: return whole_cell(c, REAMS_INT32, op == CELL_AND ? i && j : i || j);
    }
}

static bool is_zero_or_one(const cell *x) { return x->op >= CELL_LESS && x->op <= CELL_OR; }

/* Adding a zero that is known keeps the sign of the other's. */
int binary_cell(cells *c, cell_op op, int a, int b) {
    if (is_known(c, a) && is_known(c, b)) return fold_binary(c, op, a, b);
    const bool commutes = op == CELL_ADD || op == CELL_MULTIPLY || (op >= CELL_EQUAL && op <= CELL_OR);
    if (commutes && (is_known(c, a) || (a > b && !is_known(c, b)))) return binary_cell(c, op, b, a);
    if ((op == CELL_ADD || op == CELL_SUBTRACT) && is_just(c, b, 0)) return a;
    if ((op == CELL_MULTIPLY || op == CELL_DIVIDE) && is_just(c, b, 1)) return a;
    if (op == CELL_UNEQUAL && is_just(c, b, 0) && is_zero_or_one(&c->all[a])) return a;
    if ((op == CELL_AND || op == CELL_OR) && is_known(c, b))
        return is_just(c, b, 0) == (op == CELL_AND)
                   ? whole_cell(c, REAMS_INT32, op == CELL_OR)
                   : binary_cell(c, CELL_UNEQUAL, a, whole_cell(c, REAMS_INT32, 0));
    return add_cell(c, (cell){op, op >= CELL_LESS ? REAMS_INT32 : c->all[a].type}, 2, (int[]){a, b});
}

int select_cell(cells *c, int truth, int a, int b) {
    if (a == b || is_known(c, truth)) return is_just(c, truth, 0) ? b : a;
    return add_cell(c, (cell){CELL_SELECT, c->all[a].type}, 3, (int[]){truth, a, b});
}

int dot_cell(cells *c, int terms, int *pairs) {
    const reams_dtype type = c->all[pairs[0]].type;
    int rest = whole_cell(c, type, 0), *kept = pairs;
    for (const int *pair = pairs; pair < pairs + 2 * (ptrdiff_t)terms; pair += 2) {
        const int a = pair[0], b = pair[1];
        if ((is_known(c, a) && is_known(c, b)) || is_just(c, a, 1) || is_just(c, b, 1) || is_integer(type) ||
            terms == 1)
            rest = binary_cell(c, CELL_ADD, rest, binary_cell(c, CELL_MULTIPLY, a, b));
        else
            *kept++ = (int)smaller(a, b), *kept++ = (int)larger(a, b);
    }
    if (kept == pairs) return rest;
    return binary_cell(c, CELL_ADD, add_cell(c, (cell){CELL_DOT, type}, (int)(kept - pairs), pairs), rest);
}

/* ---- Uses ---- */

static bool mark_needed(cells *c) {
    bool has_news = false;
    for (int id = c->count - 1; id > 0; id--) {
        cell *x = &c->all[id];
        if (x->op == CELL_STORE || x->op >= CELL_LOOP) x->last_use = id;
        for (int k = 0; x->last_use != UNUSED_CELL && k < x->count; k++) {
            const int operand = operand_of(c, x, k);
            has_news |= operand > id && c->all[operand].last_use == UNUSED_CELL;
            c->all[operand].last_use = (int)larger(operand, 1);
        }
    }
    return has_news;
}

static int next_of(const cells *c, int id, cell_op op) {
    while (c->all[id].op != op) id++;
    return id;
}

static void use(cells *c, int id, int when) { c->all[id].last_use = (int)larger(c->all[id].last_use, when); }

void find_uses(cells *c) {
    while (mark_needed(c)) continue;
    for (int id = 1, start = 0, end = 0; id < c->count; id++) {
        const cell *x = &c->all[id];
        if (x->op == CELL_CARRIED && id > end)
            start = next_of(c, id, CELL_LOOP), end = next_of(c, id, CELL_END);
        if (x->op == CELL_LOOP) start = id, end = next_of(c, id, CELL_END);
        if (x->last_use == UNUSED_CELL) continue;
        if (x->op == CELL_CARRIED) use(c, id, end), use(c, operand_of(c, x, 1), end);
        for (int k = 0; k < (x->op == CELL_CARRIED ? 1 : x->count); k++) {
            const int operand = operand_of(c, x, k);
            use(c, operand, id > start && id < end && operand < start ? end : id);
        }
    }
}
