/* This folder declares the part of NVIDIA's interfaces that we use, which is the same in CUDA 12 and 13, so
 * that building needs no toolkit. tests/python/test_cuda_declarations.py holds it to the real headers.
 *
 * These are the types that the libraries share. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct CUstream_st *CUstream, *cudaStream_t;
typedef struct float2 cuComplex;
typedef struct double2 cuDoubleComplex;

typedef enum { CUDA_R_32F = 0, CUDA_R_64F = 1, CUDA_C_32F = 4, CUDA_C_64F = 5 } cudaDataType;
typedef enum { MAJOR_VERSION = 0, MINOR_VERSION = 1, PATCH_LEVEL = 2 } libraryPropertyType;
