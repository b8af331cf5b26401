/* The instructions that move a pack's members between a port and rows of `number`s, or of integers as wide.
 */
#pragma once
#include "cpu/fused/arithmetic.h"
#include "kernels/lane/transpose.h"

/* A port, as one pack sees it. A complex element is two numbers. */
typedef struct packed_port {
    number *member[WIDEST_PACK]; /* NULL for one that is not to be written */
    bool is_dense;               /* every member is there, and is row-major */
    index64 step;                /* from each member to the next, if that is 0 or 1; see find_lines() */
} packed_port;

/* Members go in lines along the last batch axis; those of a run are one line. Gives whether the first member
 * says all, since the rest lie beside it or are the same. */
FN bool find_lines(const port *own, const pack *p, bool storing, packed_port *seen) {
    const index64 *words = p->words + own->word;
    const int axes = p->routine->batch_axes, parts = parts_in(own->dtype), last = GREATER(axes - 1, 0);
    number *start = (number *)words[DATA_WORD] + p->turn * words[STEP_STRIDE_WORD] * parts;
    const index64 step = parts * (words[IS_RUN_WORD] ? own->size : axes ? words[STRIDE_WORDS + last] : 0);
    seen->step = -1;
    for (int m = 0, count = 0; m < p->count; m += count) {
        const batch_index at = index_of_member(p->words, axes, p->first + m);
        number *first = start + offset_in_port(words, axes, at) * parts;
        count =
            (int)LESSER(p->count - m,
                        words[IS_RUN_WORD] || !axes ? p->count : p->words[EXTENT_WORDS + last] - at.on[last]);
        const int written = !storing ? count : !is_writer(own->batch_axes, axes, at) ? 0 : step ? count : 1;
        if (written == p->width && (step == 0 || step == 1)) {
            seen->member[0] = first, seen->step = step;
            return true;
        }
        EACH(k, count) seen->member[m + k] = k < written ? first + k * step : NULL;
    }
    SPAN(m, p->count, p->width) seen->member[m] = seen->member[p->count - 1];
    return false;
}

FN const index64 *member_strides(const port *own, const pack *p) {
    return p->words + own->word + STRIDE_WORDS + p->routine->batch_axes;
}

FN void find_members(const port *own, const pack *p, bool storing, packed_port *seen) {
    const int axes = p->routine->batch_axes;
    seen->is_dense = !find_lines(own, p, storing, seen) &&
                     (!storing || (p->count == p->width && own->batch_axes == (1U << axes) - 1));
    for (int k = own->rank - 1, run = 1; k >= 0; run *= own->extent[k--])
        seen->is_dense &= member_strides(own, p)[k] == run;
}

FN index64 offset_of_number(const port *own, const pack *p, int x) {
    const int parts = parts_in(own->dtype);
    index64 offset = 0;
    for (int k = own->rank - 1, rest = x / parts; k >= 0; rest /= own->extent[k--])
        offset += rest % own->extent[k] * member_strides(own, p)[k];
    return offset * parts + x % parts;
}

/* A square at a time; the last overlaps its neighbour. */
FN void move_squares(const instruction *i, const pack *p, const packed_port *seen, bool storing) {
    for (int m = 0; m < p->width; m += LANES)
        for (int next = 0; next < i->count; next += LANES) {
            const int at = LESSER(next, i->count - LANES);
            real square[LANES];
            IN_REGISTERS for (int k = 0; k < LANES; k++) {
                __builtin_prefetch(seen->member[m + k] + at + (index64)p->width * i->count);
                memcpy(&square[k], storing ? ROW(number, i->rows[at + k]) + m : seen->member[m + k] + at,
                       sizeof(real));
            }
            transpose_square(square);
            IN_REGISTERS for (int k = 0; k < LANES; k++)
                memcpy(storing ? seen->member[m + k] + at : ROW(number, i->rows[at + k]) + m, &square[k],
                       sizeof(real));
        }
}

FN void repeat_along(number *row, int width, const number *from) {
    number grain[PACK_GRAIN];
    EACH(m, PACK_GRAIN) memcpy(grain + m, from, sizeof *from);
    for (int m = 0; m < width; m += PACK_GRAIN) memcpy(row + m, grain, sizeof grain);
}

FN void move_rows(const instruction *i, const pack *p, bool storing) {
    packed_port seen;
    find_members(i->port, p, storing, &seen);
    if (seen.is_dense && i->count >= LANES) {
        move_squares(i, p, &seen, storing);
        return;
    }
    for (int x = 0; x < i->count; x++) {
        const index64 at = seen.is_dense ? x : offset_of_number(i->port, p, x);
        number *row = ROW(number, i->rows[x]);
        if (seen.step == 1)
            for (int m = 0; m < p->width; m += PACK_GRAIN)
                memcpy(storing ? seen.member[0] + at + m : row + m,
                       storing ? row + m : seen.member[0] + at + m, PACK_GRAIN * sizeof *row);
        else if (seen.step == 0)
            repeat_along(row, p->width, seen.member[0] + at);
        else if (!storing)
            for (int m = 0; m < p->width; m++) memcpy(row + m, seen.member[m] + at, sizeof *row);
        else
            for (int m = 0; m < p->count; m++)
                if (seen.member[m]) memcpy(seen.member[m] + at, row + m, sizeof *row);
    }
}

static void load_rows(const instruction *i, const pack *p) { move_rows(i, p, false); }
static void store_rows(const instruction *i, const pack *p) { move_rows(i, p, true); }
