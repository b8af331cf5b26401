/* Sharing out a graph's nodes among stages, which run in order. */
#pragma once
#include "fusion/lower.h"

typedef enum fusing { UNFUSED, FUSED_BUT_SCANS, FUSED } fusing;

typedef enum stage_kind {
    FUSED_STAGE, /* one routine */
    PLAIN_STAGE, /* records for each node */
    VIEW_STAGE,  /* one view of what is in memory */
    LOOP_STAGE   /* one scan, whose steps the host takes */
} stage_kind;

/* A node that is cheap to repeat is in every group that needs it. */
typedef struct share {
    stage_kind kind;
    const char *refusal; /* why it is not fused, if it might have been */
    group group;
    int input_count;
    value **inputs;
} share;

/* All lies in the graph's memory; NULL if that has failed. The axes are needed only for fusing. */
share *share_out_nodes(procedure *whole, const axes *a, fusing level, int *count);
