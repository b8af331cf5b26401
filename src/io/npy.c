/* Reading and writing .npy files. */
#include "core/files.h"
#include "io/npy_header.h"
#include "ops/elements.h"
#include "runtime/context.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_HEADER = 1 << 20 };

static reams_status system_error(const char *verb, int error) {
    return fail(REAMS_ERROR_FILE, "cannot %s it: %s", verb, strerror(error));
}

static reams_status read_exactly(FILE *file, void *to, int64_t bytes, const char *part) {
    size_t got = fread(to, 1, (size_t)bytes, file);
    if (ferror(file)) return system_error("read", errno);
    if (got == (size_t)bytes) return REAMS_OK;
    return fail(REAMS_ERROR_FILE, "it is truncated: its %s needs %" PRId64 " bytes, but only %zu follow",
                part, bytes, got);
}

static reams_status read_magic(FILE *file) {
    char magic[sizeof NPY_MAGIC - 1] = {0};
    size_t got = fread(magic, 1, sizeof magic, file);
    if (ferror(file)) return system_error("read", errno);
    if (got == 0) return fail(REAMS_ERROR_FILE, "it is empty, not a .npy file");
    if (!memcmp(magic, NPY_MAGIC, got)) return REAMS_OK;
    return fail(REAMS_ERROR_FILE, "it is not a .npy file: %s",
                memcmp(magic, "PK", 2) ? "it does not start with \\x93NUMPY"
                                       : "it is a zip archive such as .npz; unzip it first");
}

static reams_status read_header(FILE *file, npy_header *header) {
    unsigned char version[2], digits[4] = {0};
    TRY(read_magic(file));
    TRY(read_exactly(file, version, sizeof version, "header"));
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return fail(REAMS_ERROR_FILE, "its .npy format must be 1.0, 2.0 or 3.0, got %d.%d", version[0],
                    version[1]);
    TRY(read_exactly(file, digits, version[0] == 1 ? 2 : 4, "header"));
    int64_t length = digits[0] | digits[1] << 8 | digits[2] << 16 | (int64_t)digits[3] << 24;
    if (length > LARGEST_HEADER)
        return fail(REAMS_ERROR_FILE, "its header is too large: %" PRId64 " bytes, past the limit of %d",
                    length, LARGEST_HEADER);
    char *text = host_zeros(length + 1);
    if (!text) return REAMS_ERROR_MEMORY;
    reams_status status = read_exactly(file, text, length, "header");
    if (status == REAMS_OK) status = parse_npy_header(text, header);
    free(text);
    return status;
}

/* Before anything is allocated for it. A pipe's length shows only in the reading. */
static reams_status check_length(FILE *file, const npy_header *header, int64_t bytes) {
    struct stat about;
    if (fstat(fileno(file), &about) || !S_ISREG(about.st_mode)) return REAMS_OK;
    int64_t left = about.st_size - ftello(file);
    if (left >= bytes) return REAMS_OK;
    return fail(REAMS_ERROR_FILE,
                "it is truncated, or its shape is too large: %s needs %" PRId64 " bytes, but only %" PRId64
                " follow",
                shape_text(&header->form).text, bytes, left);
}

static void swap_bytes(char *data, int64_t bytes, int width) {
    for (char *number = data; number < data + bytes; number += width)
        for (int i = 0; i < width / 2; i++) {
            char kept = number[i];
            number[i] = number[width - 1 - i], number[width - 1 - i] = kept;
        }
}

static float from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31
                     ? (fraction ? NAN : INFINITY)
                     : ldexpf((float)(fraction + (exponent ? 1024 : 0)), (exponent ? exponent : 1) - 25);
    return bits >> 15 ? -size : size;
}

/* In place, from the end. */
static void widen(const npy_header *header, char *data) {
    for (int64_t i = form_size(&header->form) - 1; i >= 0; i--) {
        union {
            int8_t i1;
            uint8_t u1;
            int16_t i2;
            uint16_t u2;
            uint32_t u4;
        } from;
        union {
            float f4;
            int32_t i4;
            int64_t i8;
        } to;
        memcpy(&from, data + i * header->stored_bytes, (size_t)header->stored_bytes);
        if (header->kind == 'f')
            to.f4 = from_half(from.u2);
        else if (header->stored_bytes == 4)
            to.i8 = from.u4;
        else if (header->stored_bytes == 2)
            to.i4 = header->kind == 'i' ? from.i2 : from.u2;
        else
            to.i4 = header->kind == 'i' ? from.i1 : from.u1;
        int64_t size = reams_dtype_size(header->form.dtype);
        memcpy(data + i * size, &to, (size_t)size);
    }
}

static reams_status read_tensor(const reams_context *host, FILE *file, reams_tensor **out) {
    npy_header header = {0};
    TRY(read_header(file, &header));
    const reams_form *form = &header.form;
    int64_t bytes = form_size(form) * header.stored_bytes;
    TRY(check_length(file, &header, bytes));
    TRY(reams_empty(host, form->dtype, form->ndim, form->shape, out));
    view *v = &(*out)->view;
    TRY(read_exactly(file, view_data(v), bytes, "data"));
    if (fgetc(file) != EOF)
        return fail(REAMS_ERROR_FILE,
                    "it is too long: more follows the %" PRId64
                    " bytes of shape %s (was a second array appended?)",
                    bytes, shape_text(form).text);
    if (header.swapped) swap_bytes(view_data(v), bytes, header.stored_bytes / (header.kind == 'c' ? 2 : 1));
    if (header.stored_bytes < reams_dtype_size(form->dtype)) widen(&header, view_data(v));
    for (int64_t i = 0, stride = 1; header.fortran_order && i < form->ndim;
         stride *= larger(form->shape[i++], 1))
        v->strides[i] = stride;
    return REAMS_OK;
}

static reams_status load(const reams_context *ctx, const char *path, reams_tensor **out) {
    double began = seconds_now();
    FILE *file = fopen(path, "rbe");
    if (!file) return system_error("open", errno);
    reams_context host = host_context(ctx);
    reams_tensor *stored = NULL;
    reams_status status = read_tensor(&host, file, &stored);
    fclose(file);
    if (status == REAMS_OK) log_event(&ctx->device->log, began, "read", "a .npy file");
    if (status == REAMS_OK && !*out && ctx->device->is_host && is_row_major(&stored->view))
        *out = reams_retain(stored);
    else if (status == REAMS_OK)
        status = reams_copy(ctx, stored, out);
    reams_release(stored);
    return status;
}

reams_status reams_load(const reams_context *ctx, const char *path, reams_tensor **out) {
    if (!ctx || !path || !out) return null_handle("load");
    return blame("load", blame(path, load(ctx, path, out)));
}

reams_status reams_save(const reams_context *ctx, const reams_tensor *a, const char *path) {
    if (!ctx || !a || !path) return null_handle("save");
    double began = seconds_now();
    reams_context host = host_context(ctx);
    view copy = {0};
    const view *fetched = NULL;
    reams_status status = view_on_host(ctx, &a->view, &copy, &fetched);
    if (status == REAMS_OK) {
        char preamble[NPY_PREAMBLE_BYTES];
        const byte_run runs[] = {{preamble, write_npy_preamble(&fetched->form, preamble)},
                                 {view_data(fetched), (size_t)view_bytes(fetched)}};
        int error = replace_file(path, runs, COUNT_OF(runs));
        if (error) status = system_error("write", error);
    }
    view_free_scratch(&host, &copy);
    if (status == REAMS_OK) log_event(&ctx->device->log, began, "write", "a .npy file");
    return blame("save", blame(path, status));
}
