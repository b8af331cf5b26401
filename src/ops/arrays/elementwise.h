/* Defining an operation that is one map of its inputs. */
#pragma once
#include "graph/elements.h"
#include "ops/derivatives/rules.h"

static inline reams_status run_map(const reams_context *ctx, const call *c, map_function function) {
    return map_view(ctx, c->output[0], &(mapping){function, c->input[0], c->input[1], c->input[2]});
}

/* An unlisted operation, and its formula. What follows the map's name is the rest of the definition. */
#define UNARY(name, formula, function, ...)                                                                  \
    extern operation name##_operation;                                                                       \
    value *formula(graph *g, value *a) { return add_node(g, &name##_operation, NULL, 1, &a)->out[0]; }       \
    ELEMENTWISE(name, function, __VA_ARGS__)

#define BINARY(name, formula, function, ...)                                                                 \
    extern operation name##_operation;                                                                       \
    value *formula(graph *g, value *a, value *b) {                                                           \
        return add_node(g, &name##_operation, NULL, 2, (value *[]){a, b})->out[0];                           \
    }                                                                                                        \
    ELEMENTWISE(name, function, __VA_ARGS__)

#define ELEMENTWISE(name, function, ...)                                                                     \
    static reams_status run_##name(const reams_context *ctx, const call *c) {                                \
        return run_map(ctx, c, function);                                                                    \
    }                                                                                                        \
    OPERATION(name) = {                                                                                      \
        .summary = #name ", element by element", .run = run_##name, .is_unlisted = true, __VA_ARGS__}
