/* The header of a .npy file: a Python dict with the keys descr, fortran_order and shape. */
#pragma once
#include "core/form.h"

typedef struct npy_header {
    reams_form form; /* its type is the one that holds the stored elements */
    char kind;       /* NumPy's letter: f, c, i, u or b */
    int stored_bytes;
    bool swapped, fortran_order;
} npy_header;

/* `text` ends with a zero byte. */
reams_status parse_npy_header(const char *text, npy_header *header);

/* The whole start of a file in format 1.0, magic included. Returns its length. */
enum { NPY_PREAMBLE_BYTES = 512 };
size_t write_npy_preamble(const reams_form *form, char *preamble);

#define NPY_MAGIC "\x93NUMPY"
