/* Writing .npy files, whole or in chunks. */
#include "core/cancel.h"
#include "core/files.h"
#include "graph/elements.h"
#include "io/npy.h"
#include "runtime/context.h"

#include <inttypes.h>
#include <stdlib.h>

struct reams_writer {
    draft draft;
    reams_form form;
    int64_t missing; /* elements */
    enum { WRITING, FAILED, FINISHED } state;
    char path[];
};

static reams_status check_write(int error) { return error ? system_error("write", error) : REAMS_OK; }

static reams_status new_writer(const char *path, const reams_form *form, reams_writer **out) {
    size_t bytes = strlen(path) + 1;
    char preamble[NPY_PREAMBLE_BYTES];
    reams_writer *w = host_zeros((int64_t)(sizeof *w + bytes));
    if (!w) return REAMS_ERROR_MEMORY;
    memcpy(w->path, path, bytes);
    w->form = *form, w->missing = form_size(form);
    int error = open_draft(path, &w->draft);
    if (!error) error = write_draft(&w->draft, preamble, write_npy_preamble(form, preamble));
    if (error)
        reams_writer_release(w);
    else
        *out = w;
    return check_write(error);
}

reams_status reams_writer_new(const char *path, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                              reams_writer **out) {
    reams_form form;
    REQUIRE("writer_new", path);
    REQUIRE("writer_new", out);
    TRY(blame("writer_new", make_form(dtype, ndim, shape, &form)));
    return blame("writer_new", blame(path, new_writer(path, &form, out)));
}

void reams_writer_release(reams_writer *writer) {
    if (writer) close_draft(&writer->draft);
    free(writer);
}

static reams_status check_state(const reams_writer *w) {
    return w->state == WRITING
               ? REAMS_OK
               : refuse(w->state == FAILED ? "an earlier write failed" : "it is already finished");
}

static reams_status write_pieces(const reams_context *ctx, reams_writer *w, const view *v) {
    double began = seconds_now();
    w->state = FAILED;
    for (int64_t done = 0, bytes = view_bytes(v); done < bytes; done += NPY_PIECE_BYTES) {
        TRY(check_cancelled(ctx));
        TRY(check_write(
            write_draft(&w->draft, view_data(v) + done, (size_t)smaller(bytes - done, NPY_PIECE_BYTES))));
    }
    w->state = WRITING, w->missing -= form_size(&v->form);
    log_event(&ctx->device->log, began, "write", "a .npy file");
    return REAMS_OK;
}

static reams_status write_chunk(const reams_context *ctx, reams_writer *w, const view *chunk) {
    TRY(check_state(w));
    if (chunk->form.dtype != w->form.dtype)
        return refuse("a chunk must be %s, got %s", reams_dtype_name(w->form.dtype),
                      reams_dtype_name(chunk->form.dtype));
    if (form_size(&chunk->form) > w->missing)
        return refuse("shape %s has room for %" PRId64 " more elements, got %" PRId64,
                      shape_text(&w->form).text, w->missing, form_size(&chunk->form));
    reams_context host = host_context(ctx);
    view copy = {0};
    const view *fetched = NULL;
    reams_status status = view_on_host(ctx, chunk, &copy, &fetched);
    if (status == REAMS_OK) status = write_pieces(ctx, w, fetched);
    view_free_scratch(&host, &copy);
    return status;
}

reams_status reams_writer_write(const reams_context *ctx, reams_writer *writer, const reams_tensor *chunk) {
    if (!ctx || !writer || !chunk) return null_handle("writer_write");
    return blame("writer_write", blame(writer->path, write_chunk(ctx, writer, &chunk->view)));
}

static reams_status finish(reams_writer *w) {
    TRY(check_state(w));
    if (w->missing)
        return refuse("shape %s still lacks %" PRId64 " elements", shape_text(&w->form).text, w->missing);
    int error = publish_draft(&w->draft);
    w->state = error ? FAILED : FINISHED;
    return check_write(error);
}

reams_status reams_writer_finish(reams_writer *writer) {
    return writer ? blame("writer_finish", blame(writer->path, finish(writer)))
                  : null_handle("writer_finish");
}

reams_status reams_save(const reams_context *ctx, const reams_tensor *a, const char *path) {
    if (!ctx || !a) return null_handle("save");
    REQUIRE("save", path);
    reams_writer *w = NULL;
    reams_status status = new_writer(path, &a->view.form, &w);
    if (status == REAMS_OK) status = write_chunk(ctx, w, &a->view);
    if (status == REAMS_OK) status = finish(w);
    reams_writer_release(w);
    return blame("save", blame(path, status));
}
