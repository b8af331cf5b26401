/* Sweeps over vectors a, b, c and d. Each entry gives a term of a float64 sum, which one thread concludes.
 *
 * Preconditioned conjugate gradients on (A + D) x = b (Hestenes and Stiefel, 1952) start with r = b, and
 * repeat
 *
 *     z = M^-1 r      TURN        beta = r'z / gamma,  gamma = r'z
 *                     DIRECTION   p = z + beta p
 *     q = A p         LENGTH      q += D p,  alpha = gamma / p'q
 *                     MOVE        x += alpha p,  r -= alpha q
 */
#pragma once
#include "kernels/block_sparse/block_sums.h"

FN sweep_state *state_of(const record *r) { return (sweep_state *)r->operand[SWEEP_STATE].data; }

/* Steps that were queued past the end do nothing. */
FN bool is_idle(block_visit visit, const sweep_state *k) {
    return visit > SWEEP_CG_START && k->phase != CG_RUNNING;
}

FN bool has_conclusion(block_visit visit) {
    return visit != SWEEP_DAMP && visit != SWEEP_CG_DIRECTION && visit != SWEEP_CG_MOVE;
}

FN double sweep_entry(block_visit visit, const record *r, const sweep_state *k, index64 i) {
    number *a = array_of(r, 0), *b = array_of(r, 1), *c = array_of(r, 2), *d = array_of(r, 3);
    const number factor = (number)r->parameter.blocks.factor;
    switch (visit) {
    case SWEEP_PRODUCT: return (double)a[i] * (b ? b[i] : 1) * (c ? c[i] : 1);
    case SWEEP_WEIGH: /* weights, which sink only by the factor; the columns' squares; the gradient */
        if (b[i] - b[i] == 0) a[i] = GREATER(factor * a[i], b[i]);
        return c[i] == 0 ? 0 : (double)c[i] / a[i] * c[i];
    case SWEEP_DAMP: /* damping; weights; squares. Any damping suits an empty column, whose step is zero. */
        a[i] = c[i] == 0 ? 1 : factor * b[i];
        return 0;
    case SWEEP_COUNT_FADED: /* squares; those before; what is held, and so has none */
        return c[i] == 0 && a[i] < (double)factor * b[i];
    case SWEEP_CG_START: return a[i] = b[i] = 0;                          /* x, p */
    case SWEEP_CG_TURN: return (double)a[i] * b[i];                       /* r, z */
    case SWEEP_CG_DIRECTION: return a[i] = b[i] + (number)k->beta * a[i]; /* p, z */
    case SWEEP_CG_LENGTH: return (double)(a[i] += c[i] * b[i]) * b[i];    /* q, p, D */
    case SWEEP_CG_MOVE:                                                   /* x, r, p, q */
        a[i] += (number)k->alpha * c[i], b[i] -= (number)k->alpha * d[i];
        return 0;
    default: return 0;
    }
}

/* Nash and Sofer (1990) stop once a step lowers the quadratic model by a small part of the mean so far. */
FN void conclude_turn(sweep_state *k, double gamma, double tolerance) {
    const double decrease = k->alpha * k->gamma;
    if (k->steps == 0) k->first_gamma = gamma;
    k->beta = k->steps ? gamma / k->gamma : 0, k->gamma = gamma, k->gain += decrease;
    if (gamma - gamma != 0)
        k->phase = CG_BROKEN;
    else if (gamma <= (double)EPS * EPS * k->first_gamma || k->steps * decrease < tolerance * k->gain)
        k->phase = CG_SETTLED;
}

FN void conclude_sweep(block_visit visit, const record *r, sweep_state *k, double sum) {
    if (visit == SWEEP_CG_START) {
        k->alpha = k->gamma = k->gain = 0, k->steps = 0, k->phase = CG_RUNNING;
    } else if (visit == SWEEP_CG_TURN) {
        conclude_turn(k, sum, r->parameter.blocks.factor);
    } else if (visit == SWEEP_CG_LENGTH) {
        k->alpha = k->gamma / sum, k->steps++;
        if (!(sum > 0 && k->alpha - k->alpha == 0)) k->phase = CG_BROKEN;
    } else {
        k->total[r->parameter.blocks.total] = sum;
    }
}
