/* Vendor libraries, loaded on first need. A failed load leaves nothing behind and may be tried again. */
#pragma once
#include "core/backend.h"

/* For lists of functions: a field of the right type, and the name to look up. Vendors' headers rename some
 * functions to versioned ones by macros, which the second step of TEXT_OF honours. */
#define FUNCTION_FIELD(name) __typeof__(name) *name;
#define FUNCTION_NAME(name) TEXT_OF(name),
#define TEXT_OF(name) QUOTED(name)
#define QUOTED(name) #name

typedef struct library {
    const char *title, *file;
    const char *variable;     /* of the environment, which may name another file */
    const char *const *names; /* ends with NULL */
    void *functions;          /* a struct of pointers, in the same order */
    atomic_bool loaded;
} library;

reams_status load_library(library *l, event_log *log);
