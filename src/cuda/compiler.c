#include "cuda/compiler.h"

#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
#define NVRTC_FUNCTIONS(F)                                                                                   \
    F(nvrtcVersion) F(nvrtcGetErrorString) F(nvrtcCreateProgram) F(nvrtcDestroyProgram)                      \
    F(nvrtcCompileProgram) F(nvrtcGetProgramLogSize) F(nvrtcGetProgramLog) F(nvrtcGetCUBINSize) F(nvrtcGetCUBIN)
// clang-format on

static struct { NVRTC_FUNCTIONS(FUNCTION_FIELD) } rtc;

static const char *const names[] = {NVRTC_FUNCTIONS(FUNCTION_NAME) NULL};
library nvrtc_library = {
    .title = "NVRTC", .file = "libnvrtc.so." TEXT_OF(CUDA_MAJOR), .names = names, .functions = &rtc};

int nvrtc_version(void) {
    int major = 0, minor = 0;
    rtc.nvrtcVersion(&major, &minor);
    return 1000 * major + 10 * minor;
}

/* NVRTC opens its second file by name alone, which finds it only if it is on the loader's path or loaded. */
static void load_builtins(void) {
    Dl_info nvrtc = {0};
    const char *name = dladdr((void *)rtc.nvrtcVersion, &nvrtc) ? strrchr(nvrtc.dli_fname, '/') : NULL;
    if (!name) return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(name - nvrtc.dli_fname),
             nvrtc.dli_fname, CUDA_MAJOR, nvrtc_version() % 1000 / 10);
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static reams_status report(nvrtcProgram program, nvrtcResult result) {
    size_t bytes = 0;
    if (program) rtc.nvrtcGetProgramLogSize(program, &bytes);
    char *log = host_zeros((int64_t)bytes + 1);
    if (log && bytes) rtc.nvrtcGetProgramLog(program, log);
    set_message("NVRTC failed with %s: %s", rtc.nvrtcGetErrorString(result), log ? log : "");
    free(log);
    return REAMS_ERROR_DEVICE;
}

static reams_status build(nvrtcProgram program, int architecture, binary *out) {
    char target[32];
    snprintf(target, sizeof target, "--gpu-architecture=sm_%d", architecture);
    const char *options[] = {target, "--std=c++17"};
    nvrtcResult result = rtc.nvrtcCompileProgram(program, COUNT_OF(options), options);
    if (result == NVRTC_SUCCESS) result = rtc.nvrtcGetCUBINSize(program, &out->bytes);
    if (result != NVRTC_SUCCESS) return report(program, result);
    out->data = host_buffer((int64_t)out->bytes);
    if (!out->data) return REAMS_ERROR_MEMORY;
    result = rtc.nvrtcGetCUBIN(program, out->data);
    return result == NVRTC_SUCCESS ? REAMS_OK : report(program, result);
}

reams_status compile_source(const char *source, int architecture, binary *out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_builtins);
    nvrtcProgram program = NULL;
    nvrtcResult result =
        rtc.nvrtcCreateProgram(&program, source, "kernel.cu", embedded_count, embedded_texts, embedded_names);
    if (result != NVRTC_SUCCESS) return report(NULL, result);
    reams_status status = build(program, architecture, out);
    rtc.nvrtcDestroyProgram(&program);
    return status;
}
