/* libnvrtc: compiles a kernel's text with the host's C compiler, which finds our simt.h and entry.h first.
 * The build defines KERNEL_COMPILER, the command up to its files, and CUDA_MAJOR. */
#include "emulator.h"
#include "image.h"

#pragma GCC visibility push(default)
#include "cuda/nvidia/nvrtc.h"
#pragma GCC visibility pop

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

struct _nvrtcProgram {
    char folder[32];
    image_header header;
};

#if CUDA_MAJOR == 13
static const int MINOR = 0, ARCHITECTURES[] = {75, 80, 86, 89, 90, 100, 120};
#else
static const int MINOR = 6, ARCHITECTURES[] = {60, 70, 75, 80, 86, 89, 90};
#endif
enum { ARCHITECTURE_COUNT = sizeof ARCHITECTURES / sizeof *ARCHITECTURES };

static FILE *open_in(nvrtcProgram program, const char *name, const char *mode) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", program->folder, name);
    return fopen(path, mode);
}

static bool write_text(nvrtcProgram program, const char *name, const char *text) {
    char folder[256];
    for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%s/%.*s", program->folder, (int)(slash - name), name);
        mkdir(folder, 0700);
    }
    FILE *file = open_in(program, name, "w");
    return file && (fputs(text, file), fclose(file) == 0);
}

/* Returns the file's length, and copies it if `to` is given. */
static size_t read_file(nvrtcProgram program, const char *name, char *to) {
    FILE *file = open_in(program, name, "rb");
    if (!file) return 0;
    fseek(file, 0, SEEK_END);
    size_t bytes = (size_t)ftell(file);
    rewind(file);
    if (to) bytes = fread(to, 1, bytes, file);
    fclose(file);
    return bytes;
}

static bool run_in(nvrtcProgram program, const char *command) {
    char line[2048];
    snprintf(line, sizeof line, "cd %s && %s", program->folder, command);
    return system(line) == 0;
}

/* tests/compile_kernels.py gives what is listed here to the real NVRTC. */
static void list_source(const char *source) {
    char path[4096];
    const char *cache = getenv("REAMS_CACHE_DIR");
    snprintf(path, sizeof path, "%s/sources.log", cache ? cache : "/nonexistent");
    FILE *log = fopen(path, "a");
    if (!log) return;
    flock(fileno(log), LOCK_EX); /* tests run side by side, and a long source takes several writes */
    fprintf(log, "%s\f", source);
    fclose(log);
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    return *major = CUDA_MAJOR, *minor = MINOR, NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetNumSupportedArchs(int *count) { return *count = ARCHITECTURE_COUNT, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetSupportedArchs(int *architectures) {
    return memcpy(architectures, ARCHITECTURES, sizeof ARCHITECTURES), NVRTC_SUCCESS;
}
const char *nvrtcGetErrorString(nvrtcResult result) { return "an emulated compiler's error"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name, int count,
                               const char *const *texts, const char *const *names) {
    if (emulator_call_fails()) return NVRTC_ERROR_OUT_OF_MEMORY;
    nvrtcProgram made = *program = malloc(sizeof **program);
    *made = (struct _nvrtcProgram){"/tmp/reams-nvrtc-XXXXXX"};
    emulator_count_objects(1);
    list_source(source);
    bool written = mkdtemp(made->folder) && write_text(made, "kernel.c", source);
    for (int i = 0; written && i < count; i++) written = write_text(made, names[i], texts[i]);
    return written && run_in(made, "rm -f math/warp/simt.h kernels/entry.h kernels/fused/entry.h")
               ? NVRTC_SUCCESS
               : NVRTC_ERROR_INTERNAL_ERROR;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    run_in(*program, "rm -r \"$PWD\"");
    free(*program), emulator_count_objects(-1);
    return NVRTC_SUCCESS;
}

static bool read_target(const char *option, image_header *header) {
    header->is_ptx = strstr(option, "=compute_") != NULL;
    header->architecture = (int)strtol(strrchr(option, '_') + 1, NULL, 10);
    for (int i = 0; i < ARCHITECTURE_COUNT; i++)
        if (ARCHITECTURES[i] == header->architecture) return true;
    return false;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
    if (!read_target(options[0], &program->header)) return NVRTC_ERROR_INVALID_OPTION;
    bool compiled =
        !emulator_call_fails() &&
        run_in(program, KERNEL_LAUNCHER " " KERNEL_COMPILER " -I. -c kernel.c 2> log && " KERNEL_COMPILER
                                        " -shared kernel.o -o kernel.so " KERNEL_LIBRARIES " 2> log");
    return compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes) {
    return *bytes = read_file(program, "log", NULL) + 1, NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    return log[read_file(program, "log", log)] = 0, NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *bytes) {
    *bytes = sizeof program->header + read_file(program, "kernel.so", NULL);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *binary) {
    program->header.bytes = read_file(program, "kernel.so", binary + sizeof program->header);
    memcpy(binary, &program->header, sizeof program->header);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes) {
    return program->header.is_ptx ? NVRTC_ERROR_INVALID_OPTION : nvrtcGetPTXSize(program, bytes);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *binary) { return nvrtcGetPTX(program, binary); }
