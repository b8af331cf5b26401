#include "cuda/runtime/graphs.h"

static reams_status capture_on(const reams_context *ctx, work_issuer *issue, void *argument,
                               recording **out) {
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    TRY(cu_check(cu.cuStreamBeginCapture(ctx->stream, CU_STREAM_CAPTURE_MODE_RELAXED), "begin a graph"));
    reams_status status = issue(ctx, argument);
    CUresult ended = cu.cuStreamEndCapture(ctx->stream, &graph);
    if (status == REAMS_OK) status = cu_check(ended, "end a graph");
    if (status == REAMS_OK)
        status = cu_check(cu.cuGraphInstantiateWithFlags(&executable, graph, 0), "instantiate a graph");
    if (status == REAMS_OK) *out = (recording *)executable;
    if (ended == CUDA_SUCCESS) cu.cuGraphDestroy(graph);
    return status;
}

/* The legacy stream cannot be captured, and other threads may be using the caller's, so a new one stands in.
 * A caller's allocator would hand the graph's scratch to others between replays. */
reams_status gpu_capture(const reams_context *ctx, work_issuer *issue, void *argument, recording **out) {
    double began = seconds_now();
    visit v;
    CUstream stream = NULL;
    TRY(gpu_enter(gpu_of(ctx), &v));
    reams_status status = cu_check(cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
    if (status == REAMS_OK) {
        reams_context capturing = *ctx;
        capturing.stream = stream, capturing.allocator = (reams_allocator){0};
        status = capture_on(&capturing, issue, argument, out);
        cu.cuStreamDestroy(stream);
    }
    gpu_leave(&v);
    if (status == REAMS_OK) log_event(&ctx->device->log, began, "capture", "a graph");
    return status;
}

reams_status gpu_replay(const reams_context *ctx, recording *work) {
    visit v;
    TRY(gpu_enter(gpu_of(ctx), &v));
    CUresult result = cu.cuGraphLaunch((CUgraphExec)work, ctx->stream);
    gpu_leave(&v);
    return cu_check(result, "launch a graph");
}

void gpu_forget(device *d, recording *work) {
    visit v;
    if (gpu_is_lost() || gpu_enter((gpu *)d, &v) != REAMS_OK) return;
    cu.cuGraphExecDestroy((CUgraphExec)work);
    gpu_leave(&v);
}
