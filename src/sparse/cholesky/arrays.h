/* Arrays that are released together, and lists that are filled by a counting sort. */
#pragma once
#include "core/memory.h"

#include <stdlib.h>

typedef struct array_pile {
    void *arrays[16];
    int count;
    bool has_failed; /* so that several may be taken before one check */
} array_pile;

static inline void *zeros_on(array_pile *pile, int64_t bytes) {
    void *array = pile->has_failed ? NULL : host_zeros(bytes);
    if (array) pile->arrays[pile->count++] = array;
    pile->has_failed = !array;
    return array;
}

#define TAKE(pile, array, count) ((array) = zeros_on(pile, (count) * (int64_t)sizeof *(array)))
#define CHECK_TAKEN(pile) TRY((pile)->has_failed ? REAMS_ERROR_MEMORY : REAMS_OK)

static inline void free_pile(array_pile *pile) {
    while (pile->count) free(pile->arrays[--pile->count]);
    pile->has_failed = false;
}

/* `starts` has lists + 2 elements, with the length of list k in starts[k + 2]. After this, an item of list k
 * goes to starts[k + 1]++; and once all have, the list lies from starts[k] to starts[k + 1]. Gives the total.
 */
static inline int64_t open_lists(int64_t *starts, int64_t lists) {
    for (int64_t k = 0; k < lists; k++) starts[k + 2] += starts[k + 1];
    return starts[lists + 1];
}
