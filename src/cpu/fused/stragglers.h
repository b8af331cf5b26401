/* In a loop that stops, the members that go on longest are moved to the front of their pack, which narrows.
 */
#pragma once
#include "cpu/fused/instruction.h"

/* The loop's `rows` are those that differ between members and last through it, with this added to those of 8
 * bytes. Its `whole` counts them. */
enum { WIDE_ROW = 1 };

/* It starts with a count of 0. */
typedef struct exchanges {
    int count;
    uint8_t places[WIDEST_PACK][2];
} exchanges;

/* Gives whether any member goes on. */
bool narrow_to_stragglers(const instruction *loop, pack *p, exchanges *made);

/* Puts every member back, but leaves the width. */
void undo_exchanges(const instruction *loop, const pack *p, exchanges *made);
