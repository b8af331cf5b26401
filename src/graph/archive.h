/* A procedure as bytes, which only the same version of the library reads. */
#pragma once
#include "graph/function.h"

/* Writes as many bytes as fit, and gives the count of them all. */
int64_t write_archive(const procedure *p, int32_t flags, void *bytes, int64_t capacity);

/* Adds its nodes to the graph, on new placeholders. A failure is the graph's. */
function read_archive(graph *g, const void *bytes, int64_t length, int32_t *flags);
