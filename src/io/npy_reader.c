/* Reading .npy files, whole or in chunks. */
#include "core/cancel.h"
#include "core/tensor.h"
#include "io/npy.h"
#include "runtime/context.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_HEADER = 1 << 20 };

struct reams_reader {
    FILE *file;
    npy_header header;
    bool is_pipe;
    int64_t data_start, data_bytes;
    int64_t position; /* in the data; -1 after a failed read */
    char path[];
};

static reams_status read_header_part(FILE *file, void *to, int64_t bytes) {
    size_t got = fread(to, 1, (size_t)bytes, file);
    if (ferror(file)) return system_error("read", errno);
    if (got == (size_t)bytes) return REAMS_OK;
    return fail(REAMS_ERROR_FILE, "it is truncated: its header needs %" PRId64 " bytes, but only %zu follow",
                bytes, got);
}

/* What a file with these first bytes is instead, for those that are often given by mistake. */
static const char *other_format(const char *magic) {
    static const char *const known[][2] = {{"PK", "it is a zip archive such as .npz; unzip it first"},
                                           {"\x1f\x8b", "it is compressed; gunzip it first"},
                                           {"BZh", "it is compressed; bunzip2 it first"},
                                           {"\xfd\x37zXZ", "it is compressed; unxz it first"},
                                           {"\x28\xb5\x2f\xfd", "it is compressed; unzstd it first"},
                                           {"%%Matr", "it is in Matrix Market format"}};
    for (int i = 0; i < COUNT_OF(known); i++)
        if (!memcmp(magic, known[i][0], strlen(known[i][0]))) return known[i][1];
    return "it does not start with \\x93NUMPY";
}

static reams_status read_magic(FILE *file) {
    char magic[sizeof NPY_MAGIC - 1] = {0};
    size_t got = fread(magic, 1, sizeof magic, file);
    if (ferror(file)) return system_error("read", errno);
    if (got == 0) return fail(REAMS_ERROR_FILE, "it is empty, not a .npy file");
    if (!memcmp(magic, NPY_MAGIC, got)) return REAMS_OK;
    return fail(REAMS_ERROR_FILE, "it is not a .npy file: %s", other_format(magic));
}

static reams_status read_header(FILE *file, npy_header *header) {
    unsigned char version[2], digits[4] = {0};
    TRY(read_magic(file));
    TRY(read_header_part(file, version, sizeof version));
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return fail(REAMS_ERROR_FILE, "its .npy format must be 1.0, 2.0 or 3.0, got %d.%d", version[0],
                    version[1]);
    TRY(read_header_part(file, digits, version[0] == 1 ? 2 : 4));
    int64_t length = digits[0] | digits[1] << 8 | digits[2] << 16 | (int64_t)digits[3] << 24;
    if (length > LARGEST_HEADER)
        return fail(REAMS_ERROR_FILE, "its header is too large: %" PRId64 " bytes, past the limit of %d",
                    length, LARGEST_HEADER);
    char *text = host_zeros(length + 1);
    if (!text) return REAMS_ERROR_MEMORY;
    reams_status status = read_header_part(file, text, length);
    if (status == REAMS_OK) status = parse_npy_header(text, header);
    free(text);
    return status;
}

static reams_status check_length(const reams_reader *r, int64_t following) {
    if (following == r->data_bytes) return REAMS_OK;
    if (following > r->data_bytes)
        return fail(REAMS_ERROR_FILE,
                    "it is too long: more follows the %" PRId64
                    " bytes of shape %s (was a second array appended?)",
                    r->data_bytes, shape_text(&r->header.form).text);
    return fail(REAMS_ERROR_FILE,
                "it is truncated, or its shape is too large: %s needs %" PRId64 " bytes, but only %" PRId64
                " follow",
                shape_text(&r->header.form).text, r->data_bytes, following);
}

/* A file's length is checked before anything is allocated for it. A pipe's shows only in the reading. */
static reams_status open_file(reams_reader *r) {
    struct stat about;
    r->file = fopen(r->path, "rbe");
    if (!r->file) return system_error("open", errno);
    TRY(read_header(r->file, &r->header));
    r->is_pipe = fstat(fileno(r->file), &about) || !S_ISREG(about.st_mode);
    r->data_start = ftello(r->file), r->data_bytes = form_size(&r->header.form) * r->header.stored_bytes;
    if (r->is_pipe) return r->data_bytes ? REAMS_OK : check_length(r, fgetc(r->file) != EOF);
    return check_length(r, about.st_size - r->data_start);
}

static reams_status new_reader(const char *path, reams_reader **out) {
    size_t bytes = strlen(path) + 1;
    reams_reader *r = host_zeros((int64_t)(sizeof *r + bytes));
    if (!r) return REAMS_ERROR_MEMORY;
    memcpy(r->path, path, bytes);
    reams_status status = open_file(r);
    if (status == REAMS_OK)
        *out = r;
    else
        reams_reader_release(r);
    return status;
}

reams_status reams_reader_new(const char *path, reams_reader **out) {
    REQUIRE("reader_new", path);
    REQUIRE("reader_new", out);
    return blame("reader_new", blame(path, new_reader(path, out)));
}

void reams_reader_release(reams_reader *reader) {
    if (reader && reader->file) fclose(reader->file);
    free(reader);
}

const reams_form *reams_reader_form(const reams_reader *reader) {
    return reader ? &reader->header.form : NULL;
}

int64_t reams_reader_stored_size(const reams_reader *reader) {
    return reader ? reader->header.stored_bytes : 0;
}

/* ---- The data ---- */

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
static void widen(const npy_header *header, char *data, int64_t count) {
    for (int64_t i = count - 1; i >= 0; i--) {
        union {
            uint32_t u4;
            int8_t i1;
            uint8_t u1;
            int16_t i2;
            uint16_t u2;
        } from = {0};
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

static reams_status check_unsigned(const int64_t *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (values[i] < 0)
            return fail(REAMS_ERROR_FILE,
                        "it holds %" PRIu64 ", which does not fit int64; save it as float64",
                        (uint64_t)values[i]);
    return REAMS_OK;
}

static reams_status read_run(const reams_context *ctx, reams_reader *r, int64_t from, int64_t bytes,
                             char *to) {
    if (from != r->position && r->is_pipe)
        return fail(REAMS_ERROR_FILE,
                    "a pipe can only be read in order, and this chunk is not next in it; use a regular file");
    if (from != r->position && fseeko(r->file, r->data_start + from, SEEK_SET))
        return system_error("read", errno);
    r->position = -1;
    for (int64_t done = 0; done < bytes; done += NPY_PIECE_BYTES) {
        TRY(check_cancelled(ctx));
        size_t piece = (size_t)smaller(bytes - done, NPY_PIECE_BYTES),
               got = fread(to + done, 1, piece, r->file);
        if (got < piece)
            return ferror(r->file) ? system_error("read", errno)
                                   : check_length(r, from + done + (int64_t)got);
    }
    r->position = from + bytes;
    return r->is_pipe && r->position == r->data_bytes ? check_length(r, r->position + (fgetc(r->file) != EOF))
                                                      : REAMS_OK;
}

/* The file's axes from the one that varies fastest. */
static int32_t axis_from_inside(const npy_header *h, int32_t depth) {
    return h->fortran_order ? depth : h->form.ndim - 1 - depth;
}

/* Reads a chunk in the file's own order, in runs over the axes that it takes whole and the next one. */
static reams_status read_runs(const reams_context *ctx, reams_reader *r, const int64_t *start,
                              const view *chunk) {
    const npy_header *h = &r->header;
    int64_t run = h->stored_bytes, bytes = form_size(&chunk->form) * h->stored_bytes;
    for (int32_t depth = 0; depth < h->form.ndim; depth++) {
        int32_t axis = axis_from_inside(h, depth);
        run *= chunk->form.shape[axis];
        if (chunk->form.shape[axis] < h->form.shape[axis]) break;
    }
    for (int64_t done = 0; done < bytes; done += run) {
        int64_t from = 0, stride = h->stored_bytes, element = done / h->stored_bytes;
        for (int32_t depth = 0; depth < h->form.ndim; depth++) {
            int32_t axis = axis_from_inside(h, depth);
            from += (start[axis] + element % chunk->form.shape[axis]) * stride;
            element /= chunk->form.shape[axis], stride *= h->form.shape[axis];
        }
        TRY(read_run(ctx, r, from, run, view_data(chunk) + done));
    }
    return REAMS_OK;
}

static reams_status read_on_host(const reams_context *ctx, reams_reader *r, const int64_t *start,
                                 const int64_t *shape, reams_tensor **out) {
    const npy_header *h = &r->header;
    reams_context host = host_context(ctx);
    TRY(reams_empty(&host, h->form.dtype, h->form.ndim, shape, out));
    view *v = &(*out)->view;
    int64_t count = form_size(&v->form);
    TRY(read_runs(ctx, r, start, v));
    if (h->swapped)
        swap_bytes(view_data(v), count * h->stored_bytes, h->stored_bytes / (h->kind == 'c' ? 2 : 1));
    if (h->stored_bytes < reams_dtype_size(h->form.dtype)) widen(h, view_data(v), count);
    if (h->kind == 'u' && h->stored_bytes == 8) TRY(check_unsigned((const int64_t *)view_data(v), count));
    for (int64_t i = 0, stride = 1; h->fortran_order && i < h->form.ndim; stride *= larger(shape[i++], 1))
        v->strides[i] = stride;
    return REAMS_OK;
}

static reams_status read_chunk(const reams_context *ctx, reams_reader *r, const int64_t *start,
                               const int64_t *shape, reams_tensor **out) {
    double began = seconds_now();
    const reams_form *whole = &r->header.form;
    for (int32_t i = 0; i < whole->ndim; i++)
        if (start[i] < 0 || shape[i] < 0 || shape[i] > whole->shape[i] - start[i])
            return refuse("a chunk of shape %s at %s does not lie within its shape %s",
                          tuple_text(whole->ndim, shape).text, tuple_text(whole->ndim, start).text,
                          shape_text(whole).text);
    reams_tensor *stored = NULL;
    reams_status status = read_on_host(ctx, r, start, shape, &stored);
    if (status == REAMS_OK) log_event(&ctx->device->log, began, "read", "a .npy file");
    if (status == REAMS_OK && !*out && ctx->device->is_host && is_row_major(&stored->view))
        *out = reams_retain(stored);
    else if (status == REAMS_OK)
        status = reams_copy(ctx, stored, out);
    reams_release(stored);
    return status;
}

reams_status reams_reader_read(const reams_context *ctx, reams_reader *reader, const int64_t *start,
                               const int64_t *shape, reams_tensor **out) {
    if (!ctx || !reader) return null_handle("reader_read");
    REQUIRE("reader_read", out);
    if (reader->header.form.ndim) REQUIRE("reader_read", start);
    if (reader->header.form.ndim) REQUIRE("reader_read", shape);
    return blame("reader_read", blame(reader->path, read_chunk(ctx, reader, start, shape, out)));
}

reams_status reams_load(const reams_context *ctx, const char *path, reams_tensor **out) {
    if (!ctx) return null_handle("load");
    REQUIRE("load", path);
    REQUIRE("load", out);
    reams_reader *r = NULL;
    reams_status status = new_reader(path, &r);
    if (status == REAMS_OK)
        status = read_chunk(ctx, r, (const int64_t[REAMS_MAX_DIMS]){0}, r->header.form.shape, out);
    reams_reader_release(r);
    return blame("load", blame(path, status));
}
