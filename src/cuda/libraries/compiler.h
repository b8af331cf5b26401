/* Compiling kernels with NVRTC, from the text of src/kernels that the build embeds. */
#pragma once
#include "cuda/libraries/library.h"
#include "cuda/nvidia/nvrtc.h"

/* See cmake/embed.cmake. */
extern const int embedded_count;
extern const char *const embedded_names[];
extern const unsigned embedded_text_bytes, embedded_stream_bytes;
extern const unsigned char embedded_stream[];

// clang-format off
#define NVRTC_FUNCTIONS(F)                                                                                   \
    F(nvrtcVersion) F(nvrtcGetNumSupportedArchs) F(nvrtcGetSupportedArchs) F(nvrtcGetErrorString)            \
    F(nvrtcCreateProgram) F(nvrtcDestroyProgram) F(nvrtcCompileProgram)                                      \
    F(nvrtcGetProgramLogSize) F(nvrtcGetProgramLog)                                                          \
    F(nvrtcGetCUBINSize) F(nvrtcGetCUBIN) F(nvrtcGetPTXSize) F(nvrtcGetPTX)
// clang-format on

enum { COMPILER_OPTIONS = 2 };

/* An NVRTC that suits one card and its driver. */
typedef struct compiler {
    struct {
        NVRTC_FUNCTIONS(FUNCTION_FIELD)
    } rtc;
    int version;
    int64_t file_bytes; /* tells apart the patches of one version, which NVRTC does not report */
    int architecture;   /* the card's, or the newest before it that NVRTC knows */
    bool makes_ptx;     /* in the second case; the driver then compiles the rest of the way */
    char options[COMPILER_OPTIONS][40];
} compiler;

typedef struct binary {
    char *data; /* the caller frees it */
    size_t bytes;
} binary;

/* Versions are 1000 major + 10 minor, and architectures 10 major + minor. */
reams_status find_compiler(int architecture, int driver_version, const char *against_cuda13, compiler *out);
reams_status compile_source(const compiler *c, const char *source, binary *out);
