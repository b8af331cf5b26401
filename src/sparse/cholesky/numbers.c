/* The build defines DTYPE, LANE_BYTES and PLANNER. */
#include "sparse/cholesky/factor_steps.h"

enum { GATHERED_ROWS = 32 };

/* In a solve, each lane is a right-hand side, and y has a vector for each row. */

static void solve_forwards(const sheet *p, real *y) {
    real *own = y + p->first;
    const strided l = {p->data, p->stride, 1};
    for (int col = 0; col < p->width; col += 8) {
        const int end = LESSER(col + 8, p->width);
        if (col) subtract_product(col, end, col, l, own, (scattered){(number *)own, LANES});
        SPAN(j, col, end) {
            const number *row = p->data + j * p->stride;
            real x = own[j];
            SPAN(k, col, j) x -= row[k] * own[k];
            own[j] = x * (1 / row[j]);
        }
    }
    subtract_product(p->width, p->height, p->width, l, own, (scattered){(number *)y, LANES, p->rows});
}

static void solve_backwards(const sheet *p, real *y, real *gathered) {
    real *own = y + p->first;
    const scattered to = {(number *)own, LANES};
    for (int top = p->width, count; top < p->height; top += count) {
        count = LESSER(GATHERED_ROWS, p->height - top);
        EACH(i, count) gathered[i] = y[p->rows[top + i]];
        subtract_product(0, p->width, count, (strided){p->data + top * p->stride, 1, p->stride}, gathered,
                         to);
    }
    for (int col = (p->width - 1) / 8 * 8; col >= 0; col -= 8) {
        const int end = LESSER(col + 8, p->width);
        DOWN(j, end - 1, col) {
            real x = own[j];
            DOWN(k, end - 1, j + 1) x -= p->data[k * p->stride + j] * own[k];
            own[j] = x * (1 / p->data[j * p->stride + j]);
        }
        subtract_product(0, col, end - col, (strided){p->data + col * p->stride, 1, p->stride}, own + col,
                         to);
    }
}

static void solve(const factorisation *f, void *x, int64_t sides, int64_t first, void *scratch) {
    const factor_shape *s = f->shape;
    const int count = (int)smaller(LANES, sides - first);
    real *y = scratch, gathered[GATHERED_ROWS];
    number *columns = (number *)x + first;
    for (int64_t i = 0; i < s->cost.order; i++) {
        const number *row = columns + s->row_in_a[i] * sides;
        y[i] = splat(row[0]);
        SPAN(lane, 1, count) y[i][lane] = row[lane];
    }
    EACH(k, s->count) {
        const sheet p = sheet_of(f, k);
        solve_forwards(&p, y);
    }
    DOWN(k, s->count - 1, 0) {
        const sheet p = sheet_of(f, k);
        solve_backwards(&p, y, gathered);
    }
    for (int64_t i = 0; i < s->cost.order; i++)
        EACH(lane, count) columns[s->row_in_a[i] * sides + lane] = y[i][lane];
}

const panel_code PLANNER = {LANES, sizeof(step_memory), run_steps, solve};
