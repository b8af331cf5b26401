/* Compiling kernels with NVRTC, from the text of src/kernels that the build embeds. */
#pragma once
#include "cuda/library.h"

extern library nvrtc_library;
extern const int embedded_count;
extern const char *const embedded_names[], *const embedded_texts[];

typedef struct binary {
    char *data; /* the caller frees it */
    size_t bytes;
} binary;

/* Needs the library loaded. */
int nvrtc_version(void);
reams_status compile_source(const char *source, int architecture, binary *out);
