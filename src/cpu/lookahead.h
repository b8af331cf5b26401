/* Asking for memory a little at a time, so that it arrives while earlier members are worked on. */
#pragma once
#include "cpu/cache_lines.h"
#include "kernels/addressing.h"

typedef struct lookahead {
    const char *next, *end;
    index64 share; /* of each turn, in bytes */
} lookahead;

/* For `count` members from `first` on, in that many turns. Only those that lie side by side are asked for. */
FN lookahead look_ahead(const record *r, int operand, int element_bytes, index64 first, int count,
                        int turns) {
    const stack *s = &r->operand[operand];
    const index64 elements = s->rows * s->cols, bytes = elements * element_bytes;
    if (!s->data || r->batch_dims > 1 || s->batch_stride[0] != elements || first + count > r->count)
        return (lookahead){0};
    const char *start = (const char *)s->data + first * bytes;
    return (lookahead){start, start + count * bytes, count * bytes / turns};
}

FN void fetch_share(lookahead *l) {
    const char *line = l->next;
    for (index64 left = LESSER(l->share, l->end - line); left > 0; left -= CACHE_LINE, line += CACHE_LINE)
        __builtin_prefetch(line, 0, 2);
    l->next = line;
}
