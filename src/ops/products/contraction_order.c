#include "ops/products/contraction_order.h"

#include <math.h>

enum { SEARCHED = 9 }; /* trying every order costs 3^count */

static double volume(const int64_t *extent, label_set labels) {
    double size = 1;
    LABELS(label, labels) size *= (double)extent[label];
    return size;
}

label_set labels_kept(int count, const label_set *operands, label_set output, uint32_t members) {
    label_set inside = 0, outside = output;
    for (int k = 0; k < count; k++) *(members >> k & 1 ? &inside : &outside) |= operands[k];
    return inside & outside;
}

/* The cheapest way to multiply a set is the cheapest way to split it in two. */
static uint32_t best_pair(const int64_t *extent, int count, const label_set *operands, label_set output) {
    label_set kept[1 << SEARCHED];
    double cost[1 << SEARCHED];
    uint32_t split[1 << SEARCHED] = {0}, all = (1U << count) - 1;
    for (uint32_t set = 1; set <= all; set++) {
        kept[set] = labels_kept(count, operands, output, set), cost[set] = 0;
        for (uint32_t part = (set - 1) & set; part > (set ^ part); part = (part - 1) & set) {
            double total = cost[part] + cost[set ^ part] + volume(extent, kept[part] | kept[set ^ part]);
            if (!split[set] || total < cost[set]) cost[set] = total, split[set] = part;
        }
    }
    while (__builtin_popcount(all) > 2)
        all = __builtin_popcount(split[all]) > 1 ? split[all] : all ^ split[all];
    return all;
}

/* The pair that shrinks the data most. Outer products come last. */
static uint32_t greedy_pair(const int64_t *extent, int count, const label_set *operands, label_set output) {
    uint32_t best = 3;
    double least = INFINITY;
    bool best_shares = false;
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count; j++) {
            uint32_t members = 1U << i | 1U << j;
            bool shares = operands[i] & operands[j];
            double growth = volume(extent, labels_kept(count, operands, output, members)) -
                            volume(extent, operands[i]) - volume(extent, operands[j]);
            if (shares > best_shares || (shares == best_shares && growth < least))
                best = members, least = growth, best_shares = shares;
        }
    return best;
}

void choose_pair(const int64_t *extent, int count, const label_set *operands, label_set output, int *pair) {
    uint32_t members =
        count == 2 ? 3 : (count <= SEARCHED ? best_pair : greedy_pair)(extent, count, operands, output);
    pair[0] = __builtin_ctz(members), pair[1] = 31 - __builtin_clz(members);
}
