#include "ops/failure.h"

#include "ops/elements.h"
#include "runtime/context.h"

/* Up to this many statuses cost no more to fetch than one. Past it, this many blocks search them. */
enum { FETCH_ALL = 4096, SEARCHERS = 256 };

static bool is_failure(const call *c, int32_t info) {
    return info > 0 || (info < 0 && c->op->refuses_non_finite);
}

static reams_status describe(const call *c, int64_t member, int32_t info) {
    int64_t index[REAMS_MAX_DIMS];
    for (int32_t i = c->batch.ndim - 1; i >= 0; member /= c->batch.shape[i--])
        index[i] = member % c->batch.shape[i];
    shape_string place = tuple_text(c->batch.ndim, index);
    const char *matrix = c->batch.ndim ? "the matrix at batch index " : "the matrix",
               *at = c->batch.ndim ? place.text : "";
    if (info < 0) return fail(REAMS_ERROR_NUMERICAL, "%s%s holds NaN or infinity", matrix, at);
    return fail(REAMS_ERROR_NUMERICAL, "%s%s %s %d", matrix, at, c->op->about.failure, info);
}

/* Fetches `count` statuses from `first` on, and looks through them. */
static reams_status scan(const reams_context *ctx, const call *c, int64_t first, int64_t count) {
    reams_context host = host_context(ctx);
    view part = {c->info.storage, first, {REAMS_INT32, 1, {count}}, {1}}, copy = {0};
    const view *fetched = NULL;
    reams_status status = view_on_host(ctx, &part, &copy, &fetched);
    if (status == REAMS_OK && !ctx->compile_only) {
        const int32_t *info = (const int32_t *)view_data(fetched);
        int64_t i = 0;
        while (i < count && !is_failure(c, info[i])) i++;
        if (i < count) status = describe(c, first + i, info[i]);
    }
    view_free_scratch(&host, &copy);
    return status;
}

static reams_status search(const reams_context *ctx, const call *c, int64_t *first) {
    reams_context host = host_context(ctx);
    view list = {0}, copy = {0};
    const view *fetched = NULL;
    TRY(view_new(ctx, &(reams_form){REAMS_INT64, 1, {SEARCHERS}}, SCRATCH, &list));
    work w = {OP_FIRST_FAILURE,
              REAMS_INT32,
              &c->batch,
              {c->op->refuses_non_finite},
              .operand = {{&c->info, 0, false}, {&list, 1, true}}};
    reams_status status = submit(ctx, &w);
    if (status == REAMS_OK) status = view_on_host(ctx, &list, &copy, &fetched);
    for (int i = 0; status == REAMS_OK && !ctx->compile_only && i < SEARCHERS; i++)
        *first = smaller(*first, ((const int64_t *)view_data(fetched))[i]);
    view_free_scratch(&host, &copy);
    view_free_scratch(ctx, &list);
    return status;
}

reams_status report_first_failure(const reams_context *ctx, const call *c) {
    int64_t count = form_size(&c->batch), first = count;
    if (ctx->device->is_host || count <= FETCH_ALL) return scan(ctx, c, 0, count);
    const char *provider_of_call = reams_last_provider();
    TRY(search(ctx, c, &first));
    swap_last_provider(provider_of_call);
    return first < count ? scan(ctx, c, first, 1) : REAMS_OK;
}
