/* The sizes that lanes and teams take, and the kernel that each size gets. */
#pragma once
#include "cuda/runtime/launches.h"

typedef fitness fit_rule(const record *r);

enum { LANE_LARGEST = 8, TEAM_LEAST = 8, TEAM_LARGEST = 128 };
enum { MULTIPROCESSORS = 132 }; /* of the H200, on which the routes were tuned */

/* The columns of the second operand, where those of the first do not settle them. */
int sides_of(const record *r);

/* The greatest extent of a member, right-hand sides included. */
int64_t side_of(const record *r);

/* `least`, doubled until it holds the extent. Sizes that share a bucket share a kernel. */
int bucket(int64_t extent, int least);

/* A QR first leaves the SVD less to do, or brings it within reach of a team. */
bool is_tall(const record *r);

/* Of the result of a product. */
static inline int64_t thin_side(const record *r) { return smaller(r->operand[2].rows, r->operand[2].cols); }
static inline int64_t wide_side(const record *r) { return larger(r->operand[2].rows, r->operand[2].cols); }

static inline bool runs_down(const stack *s) { return s->row_stride == 1 && s->col_stride != 1; }

/* A matrix a thread. */
fitness lane_fit(const record *r);
fitness system_lane_fit(const record *r);
fitness polar_lane_fit(const record *r);
void list_lanes(launch_list *l, const record *r);

/* A line a thread, in the given file of kernels. */
fitness team_fit(const record *r);
kernel_choice team_kernel(const record *r, const char *file, int sides);
void list_team(launch_list *l, const record *r, const char *file, int sides);
