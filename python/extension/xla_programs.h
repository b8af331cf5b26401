/* XLA holds a program as bytes. These are the latest that were loaded from such, for any thread. */
#pragma once
#include <reams.h>

#include <stddef.h>

typedef struct loaded_program {
    reams_program *program;
    struct loaded_program *older;
    int owners;
    size_t length;
    char bytes[];
} loaded_program;

/* What this gives is to be put back. */
reams_status borrow_program(const char *bytes, size_t length, loaded_program **out);
void put_back_program(loaded_program *p);
