/* What the libFuzzer targets share. Each defines try_input(). */
#pragma once
#include <reams.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n%s\n", #condition, reams_last_error()), abort()))

void try_input(const reams_context *ctx, const char *data, size_t size);

/* The path of a file that holds these bytes until the next call. */
const char *as_file(const char *data, size_t size);
