#include "cuda/libraries/compiler.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

/* ---- Finding one ---- */

typedef struct need {
    int architecture, driver_version;
    compiler *found;
} need;

/* The newest architecture that NVRTC knows and the card can run, or 0. */
static int nearest_architecture(const compiler *c, int card) {
    int known[256], count = 0, nearest = 0;
    if (c->rtc.nvrtcGetNumSupportedArchs(&count) || count > COUNT_OF(known) ||
        c->rtc.nvrtcGetSupportedArchs(known))
        return 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= card && known[i] > nearest) nearest = known[i];
    return nearest;
}

/* NVRTC opens its second file by name alone, which finds it only if it is on the loader's path or loaded. */
static reams_status load_builtins(const char *nvrtc, int major, int minor) {
    const char *slash = strrchr(nvrtc, '/');
    const int folder = slash ? (int)(slash + 1 - nvrtc) : 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*slibnvrtc-builtins.so.%d.%d", folder, nvrtc, major, minor);
    if (dlopen(path, RTLD_NOW | RTLD_LOCAL) || dlopen(path + folder, RTLD_NOW | RTLD_LOCAL)) return REAMS_OK;
    return fail(REAMS_ERROR_UNAVAILABLE, "%s is missing", path);
}

static reams_status try_compiler(void *handle, void *argument) {
    static const char *const names[] = {NVRTC_FUNCTIONS(FUNCTION_NAME) NULL};
    const need *n = argument;
    const char *path = path_of_library(handle);
    compiler *c = n->found;
    int major = 0, minor = 0;
    TRY(bind_functions(handle, names, &c->rtc));
    c->rtc.nvrtcVersion(&major, &minor);
    c->version = 1000 * major + 10 * minor;
    c->architecture = nearest_architecture(c, n->architecture);
    c->makes_ptx = c->architecture != n->architecture;
    if (!c->architecture)
        return fail(REAMS_ERROR_UNAVAILABLE, "version %d.%d cannot compile for sm_%d", major, minor,
                    n->architecture);
    /* A driver takes machine code from any NVRTC of its major version, but no PTX that is newer than itself.
     */
    if (c->makes_ptx && c->version > n->driver_version)
        return fail(REAMS_ERROR_UNAVAILABLE,
                    "version %d.%d does not know sm_%d, and its PTX needs a newer NVIDIA driver", major,
                    minor, n->architecture);
    struct stat file;
    c->file_bytes = stat(path, &file) ? 0 : file.st_size;
    snprintf(c->options[0], sizeof c->options[0], "--gpu-architecture=%s_%d", c->makes_ptx ? "compute" : "sm",
             c->architecture);
    snprintf(c->options[1], sizeof c->options[1], "--std=c++17");
    return load_builtins(path, major, minor);
}

reams_status find_compiler(int architecture, int driver_version, const char *against_cuda13, compiler *out) {
    static const library_files files = {"libnvrtc.so.13", "libnvrtc.so.12", "cuda_nvrtc"};
    return search_for_library("NVRTC", &files, against_cuda13, try_compiler,
                              &(need){architecture, driver_version, out});
}

/* ---- Compiling ---- */

static reams_status report(const compiler *c, nvrtcProgram program, nvrtcResult result) {
    size_t bytes = 0;
    if (program) c->rtc.nvrtcGetProgramLogSize(program, &bytes);
    char *log = host_zeros((int64_t)bytes + 1);
    if (log && bytes) c->rtc.nvrtcGetProgramLog(program, log);
    set_message("NVRTC failed with %s: %s", c->rtc.nvrtcGetErrorString(result), log ? log : "");
    free(log);
    return REAMS_ERROR_DEVICE;
}

static reams_status build(const compiler *c, nvrtcProgram program, binary *out) {
    const char *options[COMPILER_OPTIONS];
    for (int i = 0; i < COMPILER_OPTIONS; i++) options[i] = c->options[i];
    nvrtcResult result = c->rtc.nvrtcCompileProgram(program, COMPILER_OPTIONS, options);
    if (result == NVRTC_SUCCESS)
        result = (c->makes_ptx ? c->rtc.nvrtcGetPTXSize : c->rtc.nvrtcGetCUBINSize)(program, &out->bytes);
    if (result != NVRTC_SUCCESS) return report(c, program, result);
    out->data = host_buffer((int64_t)out->bytes);
    if (!out->data) return REAMS_ERROR_MEMORY;
    result = (c->makes_ptx ? c->rtc.nvrtcGetPTX : c->rtc.nvrtcGetCUBIN)(program, out->data);
    return result == NVRTC_SUCCESS ? REAMS_OK : report(c, program, result);
}

/* `texts` has room for the list, and then for what it points to. */
static reams_status unpack_headers(const char **texts) {
    enum { GZIP_WINDOW = 16 + MAX_WBITS };
    char *next = (char *)(texts + embedded_count);
    z_stream z = {.next_in = (Bytef *)embedded_stream,
                  .avail_in = embedded_stream_bytes,
                  .next_out = (Bytef *)next,
                  .avail_out = embedded_text_bytes};
    const bool is_whole = inflateInit2(&z, GZIP_WINDOW) == Z_OK && inflate(&z, Z_FINISH) == Z_STREAM_END;
    inflateEnd(&z);
    if (!is_whole) return fail(REAMS_ERROR_MEMORY, "out of host memory, unpacking the text of the kernels");
    for (int i = 0; i < embedded_count; i++) {
        texts[i] = next, next = memchr(next, '\f', (size_t)((char *)z.next_out - next));
        *next++ = 0;
    }
    return REAMS_OK;
}

static reams_status compile_with(const compiler *c, const char *source, const char **texts, binary *out) {
    nvrtcProgram program = NULL;
    nvrtcResult result =
        c->rtc.nvrtcCreateProgram(&program, source, "kernel.cu", embedded_count, texts, embedded_names);
    if (result != NVRTC_SUCCESS) return report(c, NULL, result);
    reams_status status = build(c, program, out);
    c->rtc.nvrtcDestroyProgram(&program);
    return status;
}

reams_status compile_source(const compiler *c, const char *source, binary *out) {
    const char **texts = host_bytes(embedded_count * (int64_t)sizeof *texts + embedded_text_bytes);
    if (!texts) return REAMS_ERROR_MEMORY;
    reams_status status = unpack_headers(texts);
    if (status == REAMS_OK) status = compile_with(c, source, texts, out);
    free(texts);
    return status;
}
