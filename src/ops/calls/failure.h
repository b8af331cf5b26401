#pragma once
#include "graph/operation.h"

typedef struct failed_member {
    int64_t member;
    int32_t info; /* INFO_FINE if there is none */
} failed_member;

/* Waits for statuses, which are row-major. One of -1 need not count. */
reams_status find_first_failure(const reams_context *ctx, const view *statuses, bool counts_non_finite,
                                failed_member *found);

/* Gives the error. */
reams_status describe_failure(const operation *op, const reams_form *batch, failed_member found);

/* Waits for an operation's statuses, which are row-major, and makes the first failure among them an error. */
reams_status report_first_failure(const reams_context *ctx, const operation *op, const view *statuses);
