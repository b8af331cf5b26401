/* Vendor libraries, loaded on first need. A failed load leaves nothing behind and may be tried again. */
#pragma once
#include "core/backend.h"
#include "cuda/libraries/search.h"

/* For lists of functions: a field of the right type, and the name to look up. Macros rename some functions to
 * versioned ones, which the second step of TEXT_OF honours. */
#define FUNCTION_FIELD(name) __typeof__(name) *name;
#define FUNCTION_NAME(name) TEXT_OF(name),
#define TEXT_OF(name) QUOTED(name)
#define QUOTED(name) #name

/* Among the names, this marks a function whose pointer stays NULL where the library lacks it. */
#define OPTIONAL_NAME(name) ("?" TEXT_OF(name)),

typedef struct library {
    const char *title;
    library_files files;      /* for a part of CUDA; or else ... */
    const char *file;         /* ... its one name, */
    const char *variable;     /* for which this variable of the environment may give another */
    const char *const *names; /* ends with NULL */
    void *functions;          /* a struct of pointers, in the same order */
    atomic_bool loaded;
} library;

/* `against_cuda13` is as in search.h. The first call to succeed chooses for the whole process. */
reams_status load_library(library *l, const char *against_cuda13, event_log *log);

/* Fills a struct of pointers with the named functions of an open library. */
reams_status bind_functions(void *handle, const char *const *names, void *functions);

/* The path from which an open library came. */
const char *path_of_library(void *handle);
