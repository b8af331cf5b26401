/* A call on a user's tensors. */
#pragma once
#include "graph/operation.h"

/* Checks the call, provides its outputs, runs it and reports failures. */
reams_status run_call(const reams_context *ctx, call *c, reams_tensor **const *outputs, reams_tensor **info);

/* The same for the typed functions of reams.h. Unused inputs and outputs are left zero. */
typedef struct arguments {
    const reams_tensor *input[MOST_NAMED_INPUTS];
    const void *options;
    reams_tensor **output[MOST_OUTPUTS], **info;
} arguments;

reams_status run_operation(const reams_context *ctx, const operation *op, const arguments *given);

/* The listed operation with this name, or NULL with the message set. */
const operation *find_listed(const char *name);
