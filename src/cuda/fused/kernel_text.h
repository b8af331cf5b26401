/* A routine as CUDA text. It holds numbers and our own words alone, and nothing that a user has written. */
#pragma once
#include "routine/routine.h"

#include <stdio.h>

typedef struct kernel_text {
    translation base;
    const char *kind; /* for its name */
    char *source;
    char name[64];
    uint64_t hash;
} kernel_text;

/* Writes what kernels/fused/entry.h needs, and fills in the kind and how it translates. It is
 * REAMS_ERROR_UNAVAILABLE, with the reason, if its way suits the routine less than `least`. */
typedef reams_status kernel_writer(const routine *r, fitness least, int shared_limit, kernel_text *text,
                                   FILE *out);

/* ---- For writers ---- */

/* The C type of a cell. */
const char *type_text(reams_dtype type);

/* Exact, and the same in every locale. */
void write_real(FILE *out, reams_dtype type, double x);

/* The offset from its member's start, in cells, of the port's cell that the C expression `x` counts. */
void write_offset(FILE *out, const routine *r, const port *p, const char *x);

/* The start of the port's data, in a loop for this `turn`, as a pointer to cells. */
void write_port_start(FILE *out, const port *p);

/* Statements that set the parameters of the record `r` as those of this one. */
void write_parameters(FILE *out, const record *like);
