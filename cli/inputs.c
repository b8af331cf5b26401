/* Input files: a .npy file is read a chunk at a time, and a Matrix Market file whole. */
#include "inputs.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static bool ends_with(const char *path, const char *suffix) {
    return strlen(path) >= strlen(suffix) && !strcasecmp(path + strlen(path) - strlen(suffix), suffix);
}

/* By its name, or else by how it starts. A pipe cannot be read twice, so it is not looked into. */
bool is_matrix_market(const char *path) {
    struct stat about;
    char start[64] = "";
    if (ends_with(path, ".mtx") || ends_with(path, ".mtx.gz")) return true;
    FILE *file = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "rb") : NULL;
    if (!file) return false;
    bool is_gzipped = fread(start, 1, sizeof start - 1, file) && !memcmp(start, "\x1f\x8b", 2);
    fclose(file);
    if (is_gzipped) return !ends_with(path, ".npy") && !ends_with(path, ".npy.gz");
    return strcasestr(start, "%MatrixMarket");
}

reams_status open_input(const reams_context *cpu, const char *path, input *in) {
    reams_status status = is_matrix_market(path) ? reams_load_matrix_market(cpu, path, NULL, &in->whole)
                                                 : reams_reader_new(path, &in->reader);
    if (status != REAMS_OK) return status;
    if (in->reader) {
        in->form = *reams_reader_form(in->reader), in->stored_size = reams_reader_stored_size(in->reader);
    } else {
        const int64_t *shape = reams_shape(in->whole);
        in->form = (reams_form){reams_dtype_of(in->whole), 2, {shape[0], shape[1]}};
        in->stored_size = reams_dtype_size(in->form.dtype);
    }
    return REAMS_OK;
}

reams_status read_input(const reams_context *ctx, const input *in, const chunk *part, reams_tensor **out) {
    if (in->reader) return reams_reader_read(ctx, in->reader, part->start, part->shape, out);
    const int64_t *strides = reams_strides(in->whole);
    int64_t offset = part->start[0] * strides[0] + part->start[1] * strides[1];
    reams_tensor *piece = NULL;
    reams_status status = reams_as_strided(in->whole, 2, part->shape, strides, offset, &piece);
    if (status == REAMS_OK) status = reams_copy(ctx, piece, out);
    reams_release(piece);
    return status;
}

void close_input(input *in) { reams_reader_release(in->reader), reams_release(in->whole); }
