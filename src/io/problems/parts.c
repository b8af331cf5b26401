#include "io/problems/parts.h"

#include "core/cancel.h"

#include <math.h>

reams_status next_record(problem_reader *r) {
    TRY(check_cancelled(r->host));
    return next_line(&r->text, true);
}

reams_status next_finite(problem_reader *r, const char *what, double *out) {
    if (!has_word(&r->text)) return malformed("%s is missing", what);
    const char *word = r->text.rest;
    TRY(next_real(&r->text, what, out));
    return isfinite(*out) ? REAMS_OK : malformed("%s must be finite, got \"%.40s\"", what, word);
}

reams_status next_variable(problem_reader *r, const char *what, double *out) {
    text_reader *t = &r->text;
    const char *word = has_word(t) ? t->rest : t->line;
    TRY(next_finite(r, what, out));
    const variable_word place = {t->line_start + (word - t->line), COUNT_IN(&r->file->words, variable_word),
                                 (int32_t)strlen(word)};
    return APPEND(&r->file->words, place);
}

reams_status hand_over(const problem_reader *r, growing *array, reams_dtype dtype, int32_t ndim,
                       int64_t width, reams_tensor **out) {
    const int64_t member = reams_dtype_size(dtype) * (ndim > 1 ? width : 1) * (ndim > 2 ? width : 1);
    const reams_wrap_options owning = {sizeof owning, .read_only = true, free, array->data};
    TRY(reams_wrap(r->host, array->data, dtype, ndim, (int64_t[]){array->bytes / member, width, width}, NULL,
                   &owning, out));
    *array = (growing){0};
    return REAMS_OK;
}
