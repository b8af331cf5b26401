/* Stream capture. Work on a capturing stream does not run; it joins a graph, and runs at each launch of that.
 */
#pragma once
#pragma GCC visibility push(default)
#include "cuda/nvidia/driver.h"
#include <stdbool.h>

/* For the stand-ins: runs the work, or records it with a copy of its argument. False if it ran and failed. */
bool emulator_enqueue(CUstream stream, bool (*work)(const void *argument), const void *argument,
                      size_t bytes);

/* For tests: how many times a graph has been launched. */
int emulator_graph_launches(void);
#pragma GCC visibility pop

struct CUstream_st {
    unsigned long long id;
    CUgraph capture;
};

CUgraph capture_of(CUstream stream);

/* For calls that a capture forbids: they fail, and ruin it. */
CUresult check_not_capturing(CUstream stream);

/* Memory that is allocated during a capture belongs to the graph, and only such memory can be freed in it. */
void give_to_graph(CUstream stream, void *data, size_t bytes);
CUresult free_in_graph(CUstream stream, void *data);
