/* The instructions that add up a pack's members for a port. The parts are fixed, so that no sum depends on
 * the threads. */
#pragma once
#include "cpu/fused/ports.h"

/* Where the pack's part of its line goes, or NULL if another line writes that. */
FN number *find_line_part(const port *own, const pack *p) {
    const int axes = p->routine->batch_axes;
    const index64 *words = p->words + own->word;
    batch_index at = index_of_member(p->words, axes, p->first);
    at.on[axes - 1] = p->part % p->parts_in_line;
    if (!is_writer(own->batch_axes, axes, at)) return NULL;
    return (number *)words[DATA_WORD] + offset_in_port(words, axes, at) * parts_in(own->dtype);
}

#define TOTALS(kind, type)                                                                                   \
    FN type sum_##kind(const type *row, int count) {                                                         \
        type terms[PACK_GRAIN] = {0};                                                                        \
        int m = 0;                                                                                           \
        for (; m + PACK_GRAIN <= count; m += PACK_GRAIN)                                                     \
            EACH(k, PACK_GRAIN) terms[k] += row[m + k];                                                      \
        if (m < count)                                                                                       \
            EACH(k, PACK_GRAIN) terms[k] += m + k < count ? row[m + k] : 0;                                  \
        IN_REGISTERS for (int half = PACK_GRAIN / 2; half > 0; half /= 2) EACH(k, half) terms[k] +=          \
            terms[k + half];                                                                                 \
        return terms[0];                                                                                     \
    }                                                                                                        \
                                                                                                             \
    static void total_##kind(const instruction *i, const pack *p) {                                          \
        type *sums = (type *)p->words[i->port->word];                                                        \
        const int cells = parts_in(i->port->dtype), most = (int)p->members_in_part;                          \
        for (int m = 0, k = 0; m < p->count; m += most, k++)                                                 \
            EACH(x, i->count)                                                                                \
                sums[place_in_total(x, cells, p->parts, 1, p->part + k)] =                                   \
                    sum_##kind(ROW(type, i->rows[x]) + m, LESSER(p->count - m, most));                       \
    }                                                                                                        \
                                                                                                             \
    static void total_line_of_##kind(const instruction *i, const pack *p) {                                  \
        type *sums = (type *)find_line_part(i->port, p);                                                     \
        for (int x = 0; sums && x < i->count; x++)                                                           \
            sums[offset_of_number(i->port, p, x)] = sum_##kind(ROW(type, i->rows[x]), p->count);             \
    }

TOTALS(reals, number)
TOTALS(wholes, wrapping)
