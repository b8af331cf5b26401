#include "cpu/fused/stragglers.h"

#include <string.h>

static inline void swap_numbers(char *row, const uint8_t *places, size_t bytes) {
    char *a = row + places[0] * bytes, *b = row + places[1] * bytes, held[8];
    memcpy(held, a, bytes), memcpy(a, b, bytes), memcpy(b, held, bytes);
}

static void exchange(const instruction *loop, const pack *p, const uint8_t *places) {
    for (const int *row = loop->rows; row < loop->rows + loop->whole; row++)
        if (*row & WIDE_ROW)
            swap_numbers(p->frame + *row - WIDE_ROW, places, 8);
        else
            swap_numbers(p->frame + *row, places, 4);
}

/* To move a member costs about as much as its turn does, so it waits until three in four have ended. */
bool narrow_to_stragglers(const instruction *loop, pack *p, exchanges *made) {
    const int *goes_on = (const int *)(p->frame + loop->b);
    int count = 0;
    for (int m = 0; m < p->width; m++) count += goes_on[m] != 0;
    if (count == 0 || 4 * count > p->width) return count > 0;
    const int width = (int)round_up(count, PACK_GRAIN);
    for (int m = width, vacant = 0; m < p->width; m++) {
        if (!goes_on[m]) continue;
        while (goes_on[vacant]) vacant++;
        uint8_t *places = made->places[made->count++];
        places[0] = (uint8_t)vacant, places[1] = (uint8_t)m;
        exchange(loop, p, places);
    }
    p->width = width;
    return true;
}

void undo_exchanges(const instruction *loop, const pack *p, exchanges *made) {
    while (made->count > 0) exchange(loop, p, made->places[--made->count]);
}
