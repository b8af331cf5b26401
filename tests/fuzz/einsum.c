/* Any text is refused, or is subscripts. On operands of ones, the elements of the result then add up to the
 * product of the extents of all the distinct axes. */
#include "fuzz.h"

#include <ctype.h>
#include <stdbool.h>

enum { MOST_OPERANDS = REAMS_MAX_INPUTS + 1 };

/* Few are above 1, so that no sum is long. An ellipsis, '.', stands for one axis. */
static int64_t extent_of(int symbol) {
    return symbol == 'Z' ? 0 : symbol == 'i' ? 3 : strchr("jkabc.", symbol) ? 2 : 1;
}

typedef struct operands {
    reams_tensor *list[MOST_OPERANDS];
    int32_t count;
    int64_t terms; /* the product of the extents */
    bool are_cut;  /* a term had more axes than a tensor can */
} operands;

/* Operands that fit the terms, if those are well formed. */
static operands operands_for(const reams_context *ctx, const char *text) {
    operands made = {.terms = 1};
    reams_tensor *one = NULL;
    int64_t shape[REAMS_MAX_DIMS];
    int32_t ndim = 0;
    bool seen[256] = {false};
    REQUIRE(reams_ones(ctx, REAMS_INT64, 0, NULL, &one) == REAMS_OK);
    for (const char *at = text; made.count < MOST_OPERANDS; at++) {
        int symbol = (unsigned char)*at;
        if (!symbol || symbol == ',' || symbol == '-') {
            REQUIRE(reams_expand(one, ndim, shape, &made.list[made.count++]) == REAMS_OK);
            ndim = 0;
            if (symbol != ',') break;
        } else if (isalpha(symbol) || !strncmp(at, "...", 3)) {
            made.are_cut |= ndim == REAMS_MAX_DIMS;
            if (ndim < REAMS_MAX_DIMS) shape[ndim++] = extent_of(symbol);
            if (!seen[symbol]) made.terms *= extent_of(symbol);
            seen[symbol] = true;
        }
    }
    reams_release(one);
    return made;
}

void try_input(const reams_context *ctx, const char *data, size_t size) {
    char *text = strndup(data, size);
    operands given = operands_for(ctx, text);
    reams_tensor *result = NULL;
    reams_status status =
        reams_einsum(ctx, text, given.count, (const reams_tensor *const *)given.list, &result);
    if (status == REAMS_OK) {
        int64_t total = 0;
        for (int64_t i = 0; i < reams_size(result); i++) total += ((const int64_t *)reams_data(result))[i];
        REQUIRE(given.are_cut || total == given.terms);
    } else {
        REQUIRE(!result && (status == REAMS_ERROR_ARGUMENT || status == REAMS_ERROR_SHAPE));
    }
    for (int32_t k = 0; k < given.count; k++) reams_release(given.list[k]);
    reams_release(result), free(text);
}
