/* The structs of DLPack 1.x, declared from its specification. */
#pragma once
#include <stdint.h>

enum { DLPACK_MAJOR = 1, DLPACK_MINOR = 0 };
enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_PINNED = 3, DLPACK_MANAGED = 13 };
enum { DLPACK_INT = 0, DLPACK_FLOAT = 2, DLPACK_COMPLEX = 5 };
enum { DLPACK_READ_ONLY = 1 };

typedef struct dlpack_array {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dlpack_array;

struct DLManagedTensor {
    dlpack_array array;
    void *manager;
    void (*deleter)(struct DLManagedTensor *self);
};

struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    dlpack_array array;
};
