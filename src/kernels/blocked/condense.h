/* One pass of Householder's reduction over matrices in global memory. Lines are the columns of the pass's
 * matrix M. Step k makes the reflector (u, tau) of line k, and y = conj(tau) u^H M for the lines after it.
 *
 * The update M - u y is left pending, and later passes subtract it as they read. So a pass needs nothing from
 * another block, and a step moves the matrix three times: the left pass reads and writes, and the right pass,
 * on the transpose, only reads. A Hermitian step is one pass, after which M - u y - (y^H - gamma u) u^H is
 * pending, where gamma = Re(tau y u).
 *
 * A whole reduction moves 2/3 n^3 entries for eigh and n^3 for svd, which is most of their time; panels would
 * save the writes. In return its cost is the same for any spectrum, and the host tests nothing. Block Jacobi
 * would repeat its products for ten or more sweeps, and a polar iteration needs extra care at low rank.
 *
 * Every warp sums |line k|^2 beside its products with that line, so u needs no pass of its own. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/blocked/condensed.h"
#include "kernels/blocked/passing_over.h"
#include "math/scalar/reflector.h"
#include "math/warp/group_sum.h"

enum { BLOCK = PASS_WARPS * WARP, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = sizeof(scalar) == 4 ? 4 : 2 };
enum { IS_RIGHT = VARIANT == PASS_RIGHT, IS_HERMITIAN = VARIANT == PASS_HERMITIAN };
enum {
    WARP_LINES = PASS_WARP_LINES(VARIANT),
    ACROSS = IS_RIGHT ? WARP : 1, /* lanes on different lines */
    ALONG = WARP / ACROSS,        /* and on different positions */
    LINES = WARP_LINES / ACROSS,  /* of one thread */
    DEPTH = (sizeof(scalar) == 4 ? 8 : 32) * (IS_RIGHT + 1) /
            (int)sizeof(scalar) /* positions that it loads before it uses one */
};

typedef struct block_memory {
    scalar sums[PASS_WARPS][WARP_LINES];
    real tails[PASS_WARPS], gamma[PASS_WARPS];
} block_memory;

/* The u and y of an update; NULL if there is none. */
typedef struct update {
    const scalar *u, *y;
} update;

typedef struct pass {
    scalar *matrix;
    int step, head, positions, lines, pitch; /* head: the position of u's 1 */
    update own, other;                       /* the other side's is transposed */
    real gamma;
} pass;

FN scalar *column_of(const record *r, int operand, index64 member, index64 column) {
    const stack *s = &r->operand[operand];
    return (scalar *)s->data + member * s->batch_stride[0] + column * s->col_stride;
}

FN update update_of(const record *r, int reflectors, int notes, index64 member, int step) {
    update none = {(const scalar *)0, (const scalar *)0};
    if (step < 0) return none;
    update made = {column_of(r, reflectors, member, step), column_of(r, notes, member, step % 2)};
    return made;
}

FN pass pass_of(const record *r, index64 member) {
    const stack *m = &r->operand[PASS_MATRIX];
    int k = (int)r->launch.condense.step;
    pass p = {column_of(r, PASS_MATRIX, member, 0),
              k,
              k + (VARIANT != PASS_LEFT),
              (int)m->rows,
              (int)m->cols,
              (int)(IS_RIGHT ? m->row_stride : m->col_stride),
              update_of(r, PASS_REFLECTORS, PASS_NOTES, member, IS_RIGHT ? -1 : k - 1),
              update_of(r, PASS_OTHER_REFLECTORS, PASS_OTHER_NOTES, member, IS_RIGHT ? k : k - 1)};
    return p;
}

FN real find_gamma(const record *r, index64 member, const pass *p, block_memory *memory) {
    scalar tau = column_of(r, PASS_NOTES, member, NOTE_TAU)[p->step - 1], sum = constant(0);
    for (int i = p->step + thread_index(); i < p->positions; i += BLOCK)
        sum = add_product(sum, p->own.y[i], p->own.u[i]);
    real gamma = re(group_sum(from_real(re(mul(tau, sum))), WARP));
    if (warp_lane() == 0) memory->gamma[thread_index() / WARP] = gamma;
    block_sync();
    gamma = 0;
    EACH(warp, PASS_WARPS) gamma += memory->gamma[warp];
    return gamma;
}

/* What the two pending updates hold for one position, or for one line. */
typedef struct factors {
    scalar own, other;
} factors;

FN factors at_position(const pass *p, int i) {
    factors f = {constant(0), constant(0)};
    if (!IS_RIGHT && p->step < 1) return f;
    if (!IS_RIGHT) f.own = p->own.u[i];
    f.other = IS_HERMITIAN ? sub(conjugate(p->own.y[i]), scaled(f.own, p->gamma)) : p->other.y[i];
    return f;
}

FN factors at_line(const pass *p, int line) {
    factors f = {constant(0), constant(0)};
    if (!IS_RIGHT && p->step < 1) return f;
    if (!IS_RIGHT) f.own = p->own.y[line];
    f.other = IS_HERMITIAN ? conjugate(p->own.u[line]) : p->other.u[line];
    return f;
}

FN scalar *entry_at(const pass *p, int i, int line) {
    return p->matrix + (IS_RIGHT ? i * p->pitch + line : line * p->pitch + i);
}

FN scalar updated(scalar entry, factors position, factors line) {
    return sub_product(IS_RIGHT ? entry : sub_product(entry, position.own, line.own), position.other,
                       line.other);
}

FN scalar current_entry(const pass *p, int i, int line) {
    return updated(*entry_at(p, i, line), at_position(p, i), at_line(p, line));
}

/* Over the positions past the head, of those from `first` on and `apart` from each other: updates the
 * thread's lines, and sums their products with line k, which is copied to `copy` if that is given. Returns
 * the sum of its squares. */
FN real sweep_lines(const pass *p, int first, int apart, int first_line, scalar *copy, scalar *sums) {
    factors source = at_line(p, p->step), lines[LINES];
    int line[LINES];
    real tail = 0;
    EACH(t, LINES) line[t] = LESSER(first_line + t, p->lines - 1), lines[t] = at_line(p, line[t]);
    ROLLED for (int start = first; start < p->positions; start += DEPTH * apart) {
        scalar x[DEPTH], entries[DEPTH][LINES];
        factors positions[DEPTH];
        EACH(d, DEPTH) {
            /* Before the head, the updates' notes may never have been written. */
            int i = LESSER(d == 0 ? GREATER(start, p->head) : start + d * apart, p->positions - 1);
            x[d] = *entry_at(p, i, p->step), positions[d] = at_position(p, i);
            EACH(t, LINES) entries[d][t] = *entry_at(p, i, line[t]);
        }
        EACH(d, DEPTH) {
            int i = start + d * apart;
            if (i <= p->head || i >= p->positions) continue;
            x[d] = updated(x[d], positions[d], source), tail += abs2(x[d]);
            if (copy) copy[i] = x[d];
            EACH(t, LINES) {
                scalar entry = updated(entries[d][t], positions[d], lines[t]);
                sums[t] = add_product(sums[t], conjugate(x[d]), entry);
                if (!IS_RIGHT && first_line + t < p->lines) *entry_at(p, i, line[t]) = entry;
            }
        }
    }
    return tail;
}

/* Line k is scaled from its copy. Worked out again, it might round otherwise, and where it is all rounding
 * errors u would then have the wrong length. */
FN void store_reflector(const record *r, index64 member, const pass *p, reflector h) {
    scalar *u = column_of(r, PASS_REFLECTORS, member, p->step);
    for (int i = p->head + thread_index(); i < p->positions; i += BLOCK)
        u[i] = i > p->head ? mul(u[i], h.gain) : constant(1);
    if (thread_index() == 0) column_of(r, PASS_NOTES, member, NOTE_TAU)[p->step] = h.tau;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    const int sharing = (int)r->launch.condense.sharing, blocks = (int)r->launch.condense.blocks;
    /* A pass starts where the one before it ended, which is still in the cache. */
    bool backwards = IS_HERMITIAN ? r->launch.condense.step % 2 != 0 : IS_RIGHT;
    int turn = (int)(backwards ? r->count * blocks - 1 - block : block), member = turn / blocks;
    if (is_passed_over(r, member)) return;
    int warp = thread_index() / WARP, lane = warp_lane(), share = warp & (sharing - 1);
    int group = (turn % blocks * PASS_WARPS + warp) / sharing;
    bool leads = turn % blocks == 0;
    pass p = pass_of(r, member);
    const stack *diagonals = &r->operand[PASS_DIAGONALS];
    real *d = (real *)diagonals->data + member * diagonals->batch_stride[0];
    if (IS_HERMITIAN && p.step > 0) p.gamma = find_gamma(r, member, &p, memory);
    if (IS_HERMITIAN && leads && thread_index() == 0) d[p.step] = re(current_entry(&p, p.step, p.step));
    if (p.head == p.positions) return;

    int first_line = PASS_FIRST_LINE(VARIANT, p.step) + group * WARP_LINES, own_line = first_line + lane;
    bool finishes = share == 0 && lane < WARP_LINES && own_line > p.step && own_line < p.lines;
    scalar head = current_entry(&p, p.head, p.step), sums[LINES];
    scalar own_head = finishes ? current_entry(&p, p.head, own_line) : constant(0);
    scalar *copy =
        group == 0 && lane % ACROSS == 0 ? column_of(r, PASS_REFLECTORS, member, p.step) : (scalar *)0;
    real tail = 0;
    EACH(t, LINES) sums[t] = constant(0);
    if (group == 0 || first_line < p.lines) {
        tail = sweep_lines(&p, ((p.head + 1) & -ALONG) + share * ALONG + lane / ACROSS, sharing * ALONG,
                           first_line + lane % ACROSS, copy, sums);
        tail = re(group_sum(from_real(tail), ALONG));
        EACH(t, LINES) sums[t] = group_sum(sums[t], ALONG);
    }
    if (lane == 0) memory->tails[warp] = tail;
    if (lane < ACROSS)
        EACH(t, LINES) memory->sums[warp][lane + t] = sums[t];
    block_sync();
    if (!leads && !finishes) return;

    scalar sum = constant(0);
    tail = 0;
    for (int s = 0; s < sharing; s++)
        tail += memory->tails[s], sum = add(sum, memory->sums[warp - share + s][lane % WARP_LINES]);
    reflector h = make_reflector(head, tail);
    if (finishes) {
        column_of(r, PASS_NOTES, member, p.step % 2)[own_line] =
            mul(conjugate(h.tau), add_product(own_head, conjugate(h.gain), sum));
        if (!IS_RIGHT) *entry_at(&p, p.head, own_line) = own_head;
    }
    if (leads) store_reflector(r, member, &p, h);
    if (leads && thread_index() == 0) d[(p.head - p.step) * diagonals->col_stride + p.step] = h.beta;
}
