/* Reading a file of either format. */
#include "io/problems/bal.h"
#include "io/problems/g2o.h"
#include "runtime/context.h"

#include <ctype.h>
#include <errno.h>

static reams_status read_either(void *argument) {
    problem_reader *r = argument;
    TRY(next_record(r));
    const char *first = r->text.rest;
    if (!first) return malformed("it is empty, not a BAL or g2o file");
    if (!strncmp(first, "BZh", 3))
        return malformed("it is compressed by bzip2; unpack it, or pipe it from bzcat");
    return isdigit((unsigned char)first[strspn(first, "+-")]) ? read_bal(r) : read_g2o(r);
}

reams_status reams_load_problem_file(const reams_context *ctx, const char *path, reams_problem_file **out) {
    if (!ctx) return null_handle("load_problem_file");
    REQUIRE("load_problem_file", path);
    REQUIRE("load_problem_file", out);
    const double began = seconds_now();
    problem_file *file = host_zeros(sizeof *file);
    if (!file) return REAMS_ERROR_MEMORY;
    const reams_context host = host_context(ctx);
    problem_reader r = {&host, {"#%", &file->text}, file};
    const reams_status status =
        blame("load_problem_file", blame(path, read_text(&r.text, path, read_either, &r)));
    if (status == REAMS_OK)
        *out = &file->contents, log_event(&ctx->device->log, began, "read", "a problem file");
    else
        reams_problem_file_release(&file->contents);
    if (status == REAMS_ERROR_FILE) errno = r.text.system_error;
    return status;
}

void reams_problem_file_release(reams_problem_file *file) {
    if (!file) return;
    reams_tensor *tensors[] = {file->cameras, file->points,   file->camera_of, file->point_of,
                               file->pixels,  file->poses,    file->fixed,     file->from,
                               file->to,      file->measured, file->weights};
    for (int k = 0; k < COUNT_OF(tensors); k++) reams_release(tensors[k]);
    problem_file *whole = (problem_file *)file;
    free(whole->text.data), free(whole->words.data), free(whole);
}
