/* A solve or an inverse of one small matrix, which would fill only one lane. Its rows lie along the vectors
 * instead. Each entry goes through the same operations as in lu.h, and so has the same bits. */
#pragma once
#include "cpu/quick/panels.h"
#include "cpu/runtime/job.h"

enum { LONE_ORDER = 8, ROW_VECTORS = (LONE_ORDER + LANES - 1) / LANES };

typedef union lone_row {
    real vector[ROW_VECTORS];
    number at[ROW_VECTORS * LANES];
} lone_row;

typedef struct equation {
    lone_row left, right;
} equation;

FN number lone_quotient(number x, number y, number over) {
    const number rough = x * over;
    return rough + (x - rough * y) * over;
}

/* The equations are swapped by their addresses. Gives whether every pivot is moderate. */
FN bool eliminate_lone(equation **rows, int n, int right_vectors, number *over) {
    bool is_sound = true;
    for (int k = 0; k < n; k++) {
        int pivot = k;
        number best = (number)fabs(rows[k]->left.at[k]);
        for (int i = k + 1; i < n; i++) {
            const number size = (number)fabs(rows[i]->left.at[k]);
            pivot = size > best ? i : pivot, best = size > best ? size : best;
        }
        equation *top = rows[pivot];
        rows[pivot] = rows[k], rows[k] = top;
        over[k] = 1 / top->left.at[k], is_sound &= is_moderate(splat(best))[0] != 0;
        for (int i = k + 1; i < n; i++) {
            equation *own = rows[i];
            const number share = lone_quotient(own->left.at[k], top->left.at[k], over[k]);
            EACH(v, ROW_VECTORS) own->left.vector[v] -= share * top->left.vector[v];
            EACH(v, right_vectors) own->right.vector[v] -= share * top->right.vector[v];
        }
    }
    return is_sound;
}

/* Gives whether the solutions are finite, which their first row shows. */
FN bool substitute_lone(equation **rows, int n, int right_vectors, const number *over) {
    real poison = splat(0);
    EACH(v, right_vectors) {
        for (int k = n - 1; k >= 0; k--) {
            real x = rows[k]->right.vector[v];
            for (int j = n - 1; j > k; j--) x -= rows[k]->left.at[j] * rows[j]->right.vector[v];
            rows[k]->right.vector[v] = plain_zero(quotient_by(x, splat(rows[k]->left.at[k]), splat(over[k])));
        }
        poison += 0 * rows[0]->right.vector[v];
    }
    return !any(is_nan(poison));
}

FN void load_lone_row(const stack *s, int i, lone_row *row) {
    const number *from = (const number *)s->data + i * s->row_stride;
    for (int j = 0; j < s->cols; j++) row->at[j] = from[j * s->col_stride];
}

FN bool is_lone_system(const record *r) {
    return r->count == 1 && (r->op == OP_SOLVE || r->op == OP_INVERSE) && r->operand[0].rows <= LONE_ORDER &&
           r->operand[1].cols <= LONE_ORDER;
}

/* Stores nothing unless it was sound. */
static bool solve_lone_system(const record *r) {
    const stack *x = &r->operand[r->op == OP_SOLVE ? 2 : 1];
    const int n = (int)r->operand[0].rows, right_vectors = x->cols > LANES ? ROW_VECTORS : 1;
    equation system[LONE_ORDER], *rows[LONE_ORDER];
    number over[LONE_ORDER];
    if (n < 1 || !x->data) return false;
    for (int i = 0; i < n; i++) {
        rows[i] = &system[i];
        EACH(v, ROW_VECTORS) system[i].left.vector[v] = system[i].right.vector[v] = splat(0);
        load_lone_row(&r->operand[0], i, &system[i].left);
        if (r->op == OP_SOLVE)
            load_lone_row(&r->operand[1], i, &system[i].right);
        else
            system[i].right.at[i] = 1;
    }
    if (!eliminate_lone(rows, n, right_vectors, over) || !substitute_lone(rows, n, right_vectors, over))
        return false;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < x->cols; j++)
            ((number *)x->data)[i * x->row_stride + j * x->col_stride] = rows[i]->right.at[j];
    return store_info(r, 0, INFO_FINE), true;
}
