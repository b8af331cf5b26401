/* einsum's subscripts, read and checked against the operands' shapes. */
#pragma once
#include "core/tensor.h"

/* Labels are numbered as they first appear. Each axis that an ellipsis stands for has one too. */
enum { MOST_LABELS = 64 };
typedef uint64_t label_set;

typedef struct axis_labels {
    int32_t count;
    uint8_t label[REAMS_MAX_DIMS];
} axis_labels;

typedef struct subscripts {
    int label_count;
    int64_t extent[MOST_LABELS];
    axis_labels input[REAMS_MAX_INPUTS], output;
} subscripts;

reams_status read_subscripts(const char *text, int count, const view *const *operands, subscripts *s);

static inline label_set label_bit(int label) { return (label_set)1 << label; }

/* Loops over the labels in a set. */
#define LABELS(label, set)                                                                                   \
    for (label_set label##_left = (set), label = 0;                                                          \
         label##_left && (label = __builtin_ctzll(label##_left), true); label##_left &= label##_left - 1)
