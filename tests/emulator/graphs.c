#include "graphs.h"

#include "emulator.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef struct node {
    struct node *next;
    bool (*work)(const void *argument);
    _Alignas(max_align_t) char argument[];
} node;

/* An executable graph is one more reference to the graph that it came from. */
struct CUgraph_st {
    node *first, **end;
    int references;
    bool ruined;
};

typedef struct allocation {
    void *data;
    size_t bytes;
} allocation;

static atomic_int launches;

int emulator_graph_launches(void) { return launches; }

static bool is_built_in(CUstream stream) {
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

CUgraph capture_of(CUstream stream) { return is_built_in(stream) ? NULL : stream->capture; }

CUresult check_not_capturing(CUstream stream) {
    if (!capture_of(stream)) return CUDA_SUCCESS;
    stream->capture->ruined = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

bool emulator_enqueue(CUstream stream, bool (*work)(const void *argument), const void *argument,
                      size_t bytes) {
    CUgraph graph = capture_of(stream);
    if (!graph) return work(argument);
    node *last = calloc(1, sizeof *last + bytes);
    last->work = work;
    memcpy(last->argument, argument, bytes);
    *graph->end = last, graph->end = &last->next;
    return true;
}

/* What a graph's memory held at one launch is gone by the next. */
static bool refresh(const void *argument) {
    const allocation *a = argument;
    memset(a->data, 0xFF, a->bytes);
    return true;
}

static void *memory_of(const node *n) {
    return n->work == refresh ? ((const allocation *)n->argument)->data : NULL;
}

void give_to_graph(CUstream stream, void *data, size_t bytes) {
    emulator_enqueue(stream, refresh, &(allocation){data, bytes}, sizeof(allocation));
}

CUresult free_in_graph(CUstream stream, void *data) {
    for (const node *n = stream->capture->first; n; n = n->next)
        if (memory_of(n) == data) return CUDA_SUCCESS;
    return check_not_capturing(stream);
}

CUresult cuGraphDestroy(CUgraph graph) {
    emulator_count_objects(-1);
    if (--graph->references) return CUDA_SUCCESS;
    for (node *n = graph->first, *next = NULL; n; n = next) {
        next = n->next;
        if (memory_of(n)) free(memory_of(n)), emulator_count_objects(-1);
        free(n);
    }
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    if (is_built_in(stream) || stream->capture) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (emulator_call_fails()) return CUDA_ERROR_UNKNOWN;
    CUgraph graph = stream->capture = calloc(1, sizeof *graph);
    graph->end = &graph->first, graph->references = 1;
    emulator_count_objects(1);
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    CUgraph graph = capture_of(stream);
    *status = !graph          ? CU_STREAM_CAPTURE_STATUS_NONE
              : graph->ruined ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                              : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    *graph = capture_of(stream);
    if (!*graph) return CUDA_ERROR_ILLEGAL_STATE;
    stream->capture = NULL;
    if (!(*graph)->ruined && !emulator_call_fails()) return CUDA_SUCCESS;
    cuGraphDestroy(*graph), *graph = NULL;
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    if (emulator_call_fails()) return CUDA_ERROR_UNKNOWN;
    graph->references++, emulator_count_objects(1);
    *executable = (CUgraphExec)graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) { return cuGraphDestroy((CUgraph)executable); }

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    if (capture_of(stream)) return check_not_capturing(stream);
    if (emulator_call_fails()) return CUDA_ERROR_UNKNOWN;
    launches++;
    for (const node *n = ((CUgraph)executable)->first; n; n = n->next)
        if (!n->work(n->argument)) return CUDA_ERROR_LAUNCH_FAILED;
    return CUDA_SUCCESS;
}
