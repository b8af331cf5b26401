/* Writing a file's text again, with new values for its variables. */
#include "core/cancel.h"
#include "core/files.h"
#include "core/tensor.h"
#include "io/problems/parts.h"
#include "runtime/context.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <strings.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 20 };

typedef struct saving {
    const reams_context *ctx;
    const problem_file *file;
    const reams_tensor *old[2]; /* the second is NULL for a pose graph */
    reams_tensor *values[2];    /* row-major float64, on the host */
    gzFile out;
} saving;

static reams_status cannot_write(int error) { return malformed("cannot write it: %s", strerror(error)); }

static reams_status fetch_values(saving *s, int k, const char *name, const reams_tensor *given) {
    const reams_form *wanted = &s->old[k]->view.form, *form = &given->view.form;
    if (is_complex(form->dtype)) return refuse("the %s must be real", name);
    if (!same_shape(form, wanted))
        return fail(REAMS_ERROR_SHAPE, "the %s must have shape %s, got %s", name, shape_text(wanted).text,
                    shape_text(form).text);
    const reams_context host = host_context(s->ctx);
    reams_tensor *fetched = NULL;
    TRY(tensor_new(&host, form, &fetched));
    reams_status status = reams_copy(s->ctx, given, &fetched);
    if (status == REAMS_OK) status = reams_cast(&host, fetched, REAMS_FLOAT64, &s->values[k]);
    reams_release(fetched);
    TRY(status);
    const double *values = reams_data(s->values[k]);
    for (int64_t i = 0; i < form_size(form); i++)
        if (!isfinite(values[i]))
            return refuse("row %" PRId64 " of the %s is not finite", i / form->shape[1], name);
    return REAMS_OK;
}

static reams_status copy_text(const saving *s, int64_t first, int64_t end) {
    for (; first < end; first += PIECE_BYTES) {
        TRY(check_cancelled(s->ctx));
        if (!gzwrite(s->out, (const char *)s->file->text.data + first,
                     (unsigned)smaller(end - first, PIECE_BYTES)))
            return cannot_write(errno);
    }
    return REAMS_OK;
}

static bool has_changed(const saving *s, int k, int64_t index) {
    const double *old = reams_data(s->old[k]), *values = reams_data(s->values[k]);
    /* A quaternion was normalised, so its old words go only with each other. */
    const bool is_quaternion = s->file->contents.format == REAMS_G2O_3D && index % 7 >= 3;
    const int64_t first = is_quaternion ? index - index % 7 + 3 : index;
    for (int64_t i = first; i < first + (is_quaternion ? 4 : 1); i++)
        if (values[i] != old[i]) return true;
    return false;
}

static reams_status write_text(void *argument) {
    const saving *s = argument;
    const variable_word *words = s->file->words.data;
    const int64_t first_count = reams_size(s->old[0]);
    int64_t copied = 0;
    for (const variable_word *w = words; w < words + COUNT_IN(&s->file->words, variable_word); w++) {
        const int k = w->index >= first_count;
        const int64_t index = w->index - k * first_count;
        if (!has_changed(s, k, index)) continue;
        TRY(copy_text(s, copied, w->start));
        if (gzprintf(s->out, "%.17g", ((const double *)reams_data(s->values[k]))[index]) <= 0)
            return cannot_write(errno);
        copied = w->start + w->length;
    }
    return copy_text(s, copied, s->file->text.bytes);
}

static reams_status fill_draft(saving *s, const draft *d, const char *path) {
    const char *suffix = strrchr(path, '.');
    const int file = fcntl(d->file, F_DUPFD_CLOEXEC, 0); /* for zlib to close */
    if (file < 0) return cannot_write(errno);
    s->out = gzdopen(file, suffix && !strcasecmp(suffix, ".gz") ? "wb" : "wbT");
    if (!s->out) return close(file), fail(REAMS_ERROR_MEMORY, "out of host memory");
    const reams_status status = in_plain_locale(write_text, s);
    return gzclose_w(s->out) == Z_OK || status != REAMS_OK ? status : cannot_write(errno);
}

static reams_status save(saving *s, const reams_tensor *const *values, const char *path) {
    const double began = seconds_now();
    TRY(fetch_values(s, 0, s->old[1] ? "cameras" : "poses", values[0]));
    if (s->old[1]) TRY(fetch_values(s, 1, "points", values[1]));
    draft d;
    int error = open_draft(path, &d);
    reams_status status = error ? cannot_write(error) : fill_draft(s, &d, path);
    error = status == REAMS_OK ? publish_draft(&d) : 0;
    if (error) status = cannot_write(error);
    close_draft(&d);
    if (status == REAMS_OK) log_event(&s->ctx->device->log, began, "write", "a problem file");
    return status;
}

reams_status reams_save_problem_file(const reams_context *ctx, const reams_problem_file *file,
                                     const reams_tensor *const *values, const char *path) {
    if (!ctx || !file || (values && (!values[0] || (file->points && !values[1]))))
        return null_handle("save_problem_file");
    REQUIRE("save_problem_file", values);
    REQUIRE("save_problem_file", path);
    saving s = {ctx, (const problem_file *)file, {file->points ? file->cameras : file->poses, file->points}};
    const reams_status status = save(&s, values, path);
    reams_release(s.values[0]), reams_release(s.values[1]);
    return blame("save_problem_file", blame(path, status));
}
