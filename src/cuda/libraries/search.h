/* Where NVIDIA's libraries lie, and which CUDA's are tried first. docs/gpus.md gives the order. */
#pragma once
#include "core/status.h"

typedef struct library_files {
    const char *of_cuda13, *of_cuda12;
    const char *package; /* pip gives each library of CUDA 12 a folder of its own */
} library_files;

/* Takes an open library, or says what is wrong with it. */
typedef reams_status library_trial(void *handle, void *argument);

/* Offers each copy of a library to `trial` until one is taken, which stays open. Failing that, it says why
 * and what to install. `against_cuda13` is the reason why only CUDA 12 will do, or NULL. */
reams_status search_for_library(const char *title, const library_files *files, const char *against_cuda13,
                                library_trial *trial, void *argument);

/* For a library that is no part of CUDA's releases. If it is missing, the message is the loader's. */
void *open_by_name(const char *file);
