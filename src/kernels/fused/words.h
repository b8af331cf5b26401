/* The arguments of a routine are 64-bit words: these, the extent of each batch axis, and then those of its
 * ports, its numbers and its loops. So no batch size, stride or length is compiled in. */
#pragma once
#include "math/scalar/portable.h"

enum { COUNT_WORD, FIRST_BLOCK_WORD, EXTENT_WORDS };
enum { MOST_WORDS = 500, MOST_BATCH_AXES = 4 }; /* a kernel's arguments may have 4 KiB */

/* Those of a port. The strides count elements, for each batch axis and then for each of the member's. A run
 * has row-major members, in order and with no gaps. */
enum { DATA_WORD, IS_RUN_WORD, STEP_STRIDE_WORD, STRIDE_WORDS };

/* A member's index on each batch axis. */
typedef struct batch_index {
    index64 on[MOST_BATCH_AXES];
} batch_index;

FN batch_index index_of_member(const index64 *words, int axes, index64 member) {
    batch_index at = {{0}};
    DOWN(axis, axes - 1, 1) {
        const index64 outer = member / words[EXTENT_WORDS + axis];
        at.on[axis] = member - outer * words[EXTENT_WORDS + axis], member = outer;
    }
    at.on[0] = member;
    return at;
}

FN index64 offset_in_port(const index64 *port, int axes, batch_index at) {
    index64 offset = 0;
    EACH(axis, axes) offset += at.on[axis] * port[STRIDE_WORDS + axis];
    return offset;
}

/* Of the members that share a place in a port, which lacks some batch axes, the first writes it. */
FN bool is_writer(unsigned own_axes, int axes, batch_index at) {
    bool is_first = true;
    EACH(axis, axes) is_first &= (own_axes >> axis & 1) || at.on[axis] == 0;
    return is_first;
}

/* Where cell x of a total goes, for the part of the batch that starts at a member. An element has `cells`. */
FN index64 place_in_total(int x, int cells, index64 members, int members_in_part, index64 first) {
    const index64 parts = (members + members_in_part - 1) / members_in_part;
    return (x / cells * parts + first / members_in_part) * cells + x % cells;
}
