/* What the stand-in NVRTC hands the stand-in driver: this header, and then a shared object. */
#pragma once
#include <stddef.h>

typedef struct image_header {
    size_t bytes;
    int architecture, is_ptx;
} image_header;
