#include "routine/element_cells.h"

#include "kernels/elements/reduction.h"

#include <math.h>
#include <string.h>

static int number_like(cells *c, int model, double x) { return real_cell(c, c->all[model].type, x); }
static element plain(cells *c, int a) { return (element){c->all[a].type, a, number_like(c, a, 0)}; }

element known_element(cells *c, reams_dtype dtype, double re, double im) {
    return (element){dtype, real_cell(c, real_dtype(dtype), re),
                     real_cell(c, real_dtype(dtype), is_complex(dtype) ? im : 0)};
}

/* ---- Calls ---- */

int call_cells(cells *c, const record *dense, unsigned reads, int count, const int *operands) {
    cell call = {CELL_CALL, REAMS_INT32, .detail = (int)reads, .record = intern_record(c, dense)};
    for (int k = 0; k < RECORD_OPERANDS; k++)
        call.results += dense->written >> k & 1 ? cells_in(&dense->operand[k]) : 0;
    const int before = c->count, id = add_cell(c, call, count, operands);
    for (int k = 0; id == before && k < RECORD_OPERANDS; k++)
        for (int x = 0; dense->written >> k & 1 && x < cells_in(&dense->operand[k]); x++)
            add_cell(c, (cell){CELL_RESULT, real_dtype(dense->operand[k].dtype)}, 1, &id);
    return id + 1;
}

static element call_function(cells *c, map_function function, int count, const element *given) {
    const reams_dtype dtype = given[0].dtype;
    const reams_dtype result = function >= MAP_EQUAL ? REAMS_INT32
                               : function >= MAP_ABS ? real_dtype(dtype)
                                                     : dtype;
    record r;
    int operands[4], used = 0;
    memset(&r, 0, sizeof r);
    r.op = OP_MAP, r.dtype = dtype, r.written = 1, r.parameter.map.function = function;
    for (int k = 0; k <= count; k++) r.operand[k] = (stack){&c->status, k ? dtype : result, 1, 1, 1, 1};
    for (int k = 0; k < count; k++) {
        operands[used++] = given[k].re;
        if (is_complex(dtype)) operands[used++] = given[k].im;
    }
    const int first = call_cells(c, &r, count == 1 ? 2 : 6, used, operands);
    if (c->status != REAMS_OK) return given[0];
    return is_complex(result) ? (element){result, first, first + 1} : plain(c, first);
}

/* ---- Arithmetic ---- */

static element by_parts(cells *c, cell_op op, element a, element b) {
    return (element){a.dtype, binary_cell(c, op, a.re, b.re), binary_cell(c, op, a.im, b.im)};
}

element add_elements(cells *c, element a, element b) { return by_parts(c, CELL_ADD, a, b); }

element dot_elements(cells *c, int terms, const element *a, const element *b, int *room) {
    const int parts = parts_in(a[0].dtype);
    element sum = known_element(c, a[0].dtype, 0, 0);
    for (int part = 0; part < parts; part++) {
        int *pair = room;
        for (int k = 0; k < terms; k++) {
            *pair++ = a[k].re, *pair++ = part ? b[k].im : b[k].re;
            if (parts == 2)
                *pair++ = part ? a[k].im : unary_cell(c, CELL_NEGATE, a[k].im),
                *pair++ = part ? b[k].re : b[k].im;
        }
        *(part ? &sum.im : &sum.re) = dot_cell(c, parts * terms, room);
    }
    return sum;
}

static element times(cells *c, element a, element b) { return dot_elements(c, 1, &a, &b, (int[4]){0}); }

element weigh_element(cells *c, element a, double re, double im) {
    const element factor = known_element(c, a.dtype, re, im);
    if (im != 0 || !is_complex(a.dtype)) return times(c, a, factor);
    return by_parts(c, CELL_MULTIPLY, a, (element){a.dtype, factor.re, factor.re});
}

static element choose(cells *c, int truth, element a, element b) {
    return (element){a.dtype, select_cell(c, truth, a.re, b.re), select_cell(c, truth, a.im, b.im)};
}

static element convert(cells *c, reams_dtype dtype, element a) {
    const int re = convert_cell(c, real_dtype(dtype), a.re);
    return (element){dtype, re,
                     is_complex(dtype) ? convert_cell(c, real_dtype(dtype), a.im) : number_like(c, re, 0)};
}

/* ---- Truths ---- */

static int both(cells *c, cell_op join, cell_op op, element a, element b) {
    const element each = by_parts(c, op, a, b);
    return binary_cell(c, join, each.re, each.im);
}

static int is_set(cells *c, element a) {
    return both(c, CELL_OR, CELL_UNEQUAL, a, known_element(c, a.dtype, 0, 0));
}

static int compare_sizes(cells *c, cell_op join, cell_op op, element a) {
    if (is_integer(a.dtype)) return whole_cell(c, REAMS_INT32, op == CELL_LESS);
    const int infinity = number_like(c, a.re, INFINITY);
    const element sizes = {a.dtype, unary_cell(c, CELL_ABS, a.re), unary_cell(c, CELL_ABS, a.im)};
    return both(c, join, op, sizes, (element){a.dtype, infinity, infinity});
}

static int is_finite(cells *c, element a) { return compare_sizes(c, CELL_AND, CELL_LESS, a); }

static int truth_by(cells *c, map_function function, element a, element b) {
    switch (function) {
    case MAP_EQUAL: return both(c, CELL_AND, CELL_EQUAL, a, b);
    case MAP_NOT_EQUAL: return both(c, CELL_OR, CELL_UNEQUAL, a, b);
    case MAP_LESS: return binary_cell(c, CELL_LESS, a.re, b.re);
    case MAP_LESS_EQUAL: return binary_cell(c, CELL_AT_MOST, a.re, b.re);
    case MAP_GREATER: return binary_cell(c, CELL_LESS, b.re, a.re);
    case MAP_GREATER_EQUAL: return binary_cell(c, CELL_AT_MOST, b.re, a.re);
    case MAP_LOGICAL_AND: return binary_cell(c, CELL_AND, is_set(c, a), is_set(c, b));
    case MAP_LOGICAL_OR: return binary_cell(c, CELL_OR, is_set(c, a), is_set(c, b));
    case MAP_LOGICAL_XOR: return binary_cell(c, CELL_UNEQUAL, is_set(c, a), is_set(c, b));
    case MAP_LOGICAL_NOT: return both(c, CELL_AND, CELL_EQUAL, a, known_element(c, a.dtype, 0, 0));
    case MAP_ISNAN: return both(c, CELL_OR, CELL_UNEQUAL, a, a);
    case MAP_ISINF: return compare_sizes(c, CELL_OR, CELL_EQUAL, a);
    default: return is_finite(c, a);
    }
}

/* ---- Maps ---- */

static int sign_cell(cells *c, int a) {
    const int zero = number_like(c, a, 0),
              unless_positive = select_cell(c, binary_cell(c, CELL_LESS, a, zero), number_like(c, a, -1),
                                            select_cell(c, binary_cell(c, CELL_EQUAL, a, zero), zero, a));
    return select_cell(c, binary_cell(c, CELL_LESS, zero, a), number_like(c, a, 1), unless_positive);
}

static element given_number(cells *c, const record *r) {
    const map_parameters *p = &r->parameter.map;
    return is_integer(r->dtype) ? plain(c, whole_cell(c, r->dtype, p->whole))
                                : known_element(c, r->dtype, p->re, p->im);
}

static bool takes_two(map_function function) {
    return function == MAP_DIVIDE || (function >= MAP_POWER && function <= MAP_MAXIMUM) ||
           function >= MAP_EQUAL;
}

element map_element(cells *c, const record *r, const element *operands, int64_t offset) {
    const map_parameters *p = &r->parameter.map;
    const map_function function = p->function;
    const element a = operands[0], b = operands[1];
    if (type_needed_by(r) != NO_TYPE) return call_function(c, function, 1 + takes_two(function), operands);
    if (function >= MAP_EQUAL) return plain(c, truth_by(c, function, a, b));
    switch (function) {
    case MAP_COPY: return convert(c, r->dtype, a);
    case MAP_FILL: return given_number(c, r);
    case MAP_ARANGE: return known_element(c, r->dtype, p->re + (double)offset * p->im, 0);
    case MAP_ADD: return add_elements(c, a, b);
    case MAP_SUBTRACT: return by_parts(c, CELL_SUBTRACT, a, b);
    case MAP_MULTIPLY: return times(c, a, b);
    case MAP_DIVIDE: return plain(c, binary_cell(c, CELL_DIVIDE, a.re, b.re));
    case MAP_SCALE:
        return is_integer(r->dtype) ? times(c, a, given_number(c, r)) : weigh_element(c, a, p->re, p->im);
    case MAP_WHERE: return choose(c, a.dtype == REAMS_INT32 ? a.re : is_set(c, a), b, operands[2]);
    case MAP_CONFINE:
        return choose(c, binary_cell(c, CELL_OR, is_set(c, a), is_finite(c, b)), b,
                      known_element(c, b.dtype, 0, 0));
    case MAP_NEGATIVE:
    case MAP_CONJUGATE:
        return (element){a.dtype, function == MAP_NEGATIVE ? unary_cell(c, CELL_NEGATE, a.re) : a.re,
                         is_complex(a.dtype) ? unary_cell(c, CELL_NEGATE, a.im) : a.im};
    case MAP_SIGN: return plain(c, sign_cell(c, a.re));
    case MAP_SQRT: return plain(c, unary_cell(c, CELL_SQRT, a.re));
    case MAP_ABS: return plain(c, unary_cell(c, CELL_ABS, a.re));
    case MAP_MINIMUM: return plain(c, binary_cell(c, CELL_MIN, a.re, b.re));
    case MAP_MAXIMUM: return plain(c, binary_cell(c, CELL_MAX, a.re, b.re));
    case MAP_COMPLEX: return (element){r->dtype, a.re, b.re};
    case MAP_REAL: return plain(c, a.re);
    case MAP_IMAG: return plain(c, a.im);
    default: return call_function(c, function, 1 + takes_two(function), operands);
    }
}

/* ---- Reductions ---- */

/* By halves, so that rounding errors grow with the logarithm of the count. */
static element join_all(cells *c, cell_op op, int count, const element *run) {
    if (count == 1) return run[0];
    const element halves[] = {join_all(c, op, count / 2, run),
                              join_all(c, op, count - count / 2, run + count / 2)};
    if (op == CELL_ADD || !is_complex(run[0].dtype)) return by_parts(c, op, halves[0], halves[1]);
    return call_function(c, op == CELL_MIN ? MAP_MINIMUM : MAP_MAXIMUM, 2, halves);
}

/* These follow kernels/elements/norm.h. */
static int euclidean_norm(cells *c, int count, element *moduli, int *room) {
    const int size = unary_cell(c, CELL_POWER_BELOW, join_all(c, CELL_MAX, count, moduli).re);
    const element unit = plain(c, binary_cell(c, CELL_DIVIDE, number_like(c, size, 1), size));
    for (int i = 0; i < count; i++) moduli[i] = times(c, moduli[i], unit);
    return binary_cell(c, CELL_MULTIPLY,
                       unary_cell(c, CELL_SQRT, dot_elements(c, count, moduli, moduli, room).re), size);
}

static element to_the(cells *c, element a, double p) {
    return call_function(c, MAP_POWER, 2, (element[]){a, known_element(c, a.dtype, p, 0)});
}

static int general_norm(cells *c, double p, int count, element *moduli) {
    const element extreme = join_all(c, p < 0 ? CELL_MIN : CELL_MAX, count, moduli);
    const element unit =
        fabs(p) < 0.5 ? known_element(c, REAMS_FLOAT64, 1, 0) : convert(c, REAMS_FLOAT64, extreme);
    for (int i = 0; i < count; i++)
        moduli[i] = to_the(
            c, plain(c, binary_cell(c, CELL_DIVIDE, convert(c, REAMS_FLOAT64, moduli[i]).re, unit.re)), p);
    const element norm = times(c, unit, to_the(c, join_all(c, CELL_ADD, count, moduli), 1 / p));
    const int is_open = binary_cell(c, CELL_AND, is_set(c, extreme), is_finite(c, extreme));
    return select_cell(c, is_open, convert(c, extreme.dtype, norm).re, extreme.re);
}

element reduce_elements(cells *c, const record *r, int count, element *run, int *room) {
    const reduction kind = r->parameter.sum.kind;
    const bool is_norm = kind != REDUCE_SUM && kind < REDUCE_MAXIMUM;
    for (int i = 0; i < count; i++) {
        if (is_norm && kind != REDUCE_NONZEROS)
            run[i] = is_complex(run[i].dtype) ? call_function(c, MAP_ABS, 1, &run[i])
                                              : plain(c, unary_cell(c, CELL_ABS, run[i].re));
        run[i] = convert(c, r->dtype, kind == REDUCE_NONZEROS ? plain(c, is_set(c, run[i])) : run[i]);
    }
    if (kind == REDUCE_SQUARES) return plain(c, euclidean_norm(c, count, run, room));
    if (kind == REDUCE_POWERS) return plain(c, general_norm(c, r->parameter.sum.p, count, run));
    const bool takes_least = kind == REDUCE_LEAST || kind == REDUCE_MINIMUM;
    return join_all(c, kind <= REDUCE_MODULI ? CELL_ADD : takes_least ? CELL_MIN : CELL_MAX, count, run);
}
