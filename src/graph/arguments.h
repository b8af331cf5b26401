/* From arguments by name to an operation's options. */
#pragma once
#include "graph/operation.h"

reams_status check_input_count(const operation *op, int count);

/* Parameters that are left out take their defaults. Text is not copied. */
reams_status read_arguments(const operation *op, const reams_argument *given, int32_t count,
                            any_options *options);

/* For options that come typed: whether each choice is one. */
reams_status check_choices(const operation *op, const void *options);
