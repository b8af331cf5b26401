/* A provider on the GPU is a table with a route for each operation that it can run. */
#pragma once
#include "core/backend.h"

typedef struct route {
    fitness (*fit)(const record *r); /* NULL if it always fits best */
    reams_status (*launch)(const reams_context *ctx, const record *r);
} route;

enum { LANE_LARGEST = 8, TEAM_LEAST = 8, TEAM_LARGEST = 128 };

/* The columns of the second operand, where those of the first do not settle them. */
int sides_of(const record *r);

/* The greatest extent of a member, right-hand sides included. */
int64_t side_of(const record *r);

/* `least`, doubled until it holds the extent. Sizes that share a bucket share a kernel. */
int bucket(int64_t extent, int least);

/* A matrix a thread. */
fitness lane_fit(const record *r);
reams_status launch_lanes(const reams_context *ctx, const record *r);

/* A line a thread, in the given file of kernels. */
fitness team_fit(const record *r);
reams_status launch_team(const reams_context *ctx, const record *r, const char *file, int sides);
