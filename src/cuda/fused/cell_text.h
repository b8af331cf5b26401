/* Cells as statements of one thread. */
#pragma once
#include "cuda/fused/kernel_text.h"
#include "routine/cells.h"

/* A result of a load is an entry of the array `in<number of the load>`, which the caller declares. */
void write_cell_name(FILE *out, const cells *c, int id);

/* Declares and works out a cell that has a value, or a call with its results. */
void write_cell(FILE *out, const cells *c, int id);

/* The headers that the calls need. `is_hot`: the kernel's time goes on instructions. */
void write_includes(FILE *out, const cells *c, bool is_hot);
