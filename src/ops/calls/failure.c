#include "ops/calls/failure.h"

#include "graph/elements.h"
#include "runtime/context.h"

/* Up to this many statuses cost no more to fetch than one. Past it, this many blocks search them. */
enum { FETCH_ALL = 4096, SEARCHERS = 256 };

static bool is_failure(int32_t info, bool counts_non_finite) {
    return info == INFO_NOT_FINITE ? counts_non_finite : info != INFO_FINE;
}

reams_status describe_failure(const operation *op, const reams_form *batch, failed_member found) {
    const int32_t info = found.info;
    int64_t index[REAMS_MAX_DIMS], member = found.member;
    for (int32_t i = batch->ndim - 1; i >= 0; member /= batch->shape[i--])
        index[i] = member % batch->shape[i];
    shape_string place = tuple_text(batch->ndim, index);
    const char *matrix = batch->ndim ? "the matrix at batch index " : "the matrix",
               *at = batch->ndim ? place.text : "";
    if (op->explain)
        return fail(REAMS_ERROR_NUMERICAL, "the %s%s%s %s", op->about.name,
                    batch->ndim ? " at batch index " : "", at, op->explain(info));
    if (info == INFO_OVERFLOW)
        return fail(REAMS_ERROR_NUMERICAL, "%s%s has a result that overflows", matrix, at);
    if (info < 0) return fail(REAMS_ERROR_NUMERICAL, "%s%s holds NaN or infinity", matrix, at);
    return fail(REAMS_ERROR_NUMERICAL, "%s%s %s %d", matrix, at, op->about.failure, info);
}

static void look_through(const int32_t *info, bool counts_non_finite, int64_t first, int64_t count,
                         failed_member *found) {
    int64_t i = 0;
    while (i < count && !is_failure(info[i], counts_non_finite)) i++;
    if (i < count) *found = (failed_member){first + i, info[i]};
}

/* Fetches `count` statuses from `first` on, and looks through them. */
static reams_status fetch(const reams_context *ctx, const view *statuses, bool counts_non_finite,
                          int64_t first, int64_t count, failed_member *found) {
    reams_context host = host_context(ctx);
    view part = {statuses->storage, first, {REAMS_INT32, 1, {count}}, {1}}, copy = {0};
    const view *fetched = NULL;
    reams_status status = view_on_host(ctx, &part, &copy, &fetched);
    if (status == REAMS_OK && !ctx->tape)
        look_through((const int32_t *)view_data(fetched), counts_non_finite, first, count, found);
    view_free_scratch(&host, &copy);
    return status;
}

static reams_status search(const reams_context *ctx, const view *statuses, bool counts_non_finite,
                           int64_t *first) {
    reams_context host = host_context(ctx);
    view list = {0}, copy = {0};
    const view *fetched = NULL;
    TRY(view_new(ctx, &(reams_form){REAMS_INT64, 1, {SEARCHERS}}, SCRATCH, &list));
    work w = {OP_FIRST_FAILURE, REAMS_INT32, &statuses->form,
              .parameter.counts_non_finite = counts_non_finite,
              .operand = {{statuses, 0, false}, {&list, 1, true}}};
    reams_status status = submit(ctx, &w);
    if (status == REAMS_OK) status = view_on_host(ctx, &list, &copy, &fetched);
    for (int i = 0; status == REAMS_OK && !ctx->tape && i < SEARCHERS; i++)
        *first = smaller(*first, ((const int64_t *)view_data(fetched))[i]);
    view_free_scratch(&host, &copy);
    view_free_scratch(ctx, &list);
    return status;
}

reams_status find_first_failure(const reams_context *ctx, const view *statuses, bool counts_non_finite,
                                failed_member *found) {
    int64_t count = form_size(&statuses->form), first = count;
    found->info = INFO_FINE;
    if (statuses->storage->device->is_host) {
        if (!ctx->tape)
            look_through((const int32_t *)view_data(statuses), counts_non_finite, 0, count, found);
        return REAMS_OK;
    }
    if (ctx->device->is_host || count <= FETCH_ALL)
        return fetch(ctx, statuses, counts_non_finite, 0, count, found);
    const char *provider_of_call = reams_last_provider();
    TRY(search(ctx, statuses, counts_non_finite, &first));
    swap_last_provider(provider_of_call);
    return first < count ? fetch(ctx, statuses, counts_non_finite, first, 1, found) : REAMS_OK;
}

reams_status report_first_failure(const reams_context *ctx, const operation *op, const view *statuses) {
    failed_member found;
    TRY(find_first_failure(ctx, statuses, op->refuses_non_finite, &found));
    return found.info == INFO_FINE ? REAMS_OK : describe_failure(op, &statuses->form, found);
}

reams_status reams_first_failure(const reams_context *ctx, const reams_tensor *info, int64_t *position) {
    if (!ctx || !info) return null_handle("first_failure");
    REQUIRE("first_failure", position);
    const view *given = &info->view;
    if (given->form.dtype != REAMS_INT32 || given->storage->device != ctx->device)
        return refuse("first_failure: `info` must be int32 on %s, got %s on %s", ctx->device->name,
                      reams_dtype_name(given->form.dtype), given->storage->device->name);
    view packed = {0};
    failed_member found = {0};
    const bool is_packed = given->offset == 0 && is_row_major(given);
    reams_status status = is_packed ? REAMS_OK : view_new(ctx, &given->form, SCRATCH, &packed);
    if (status == REAMS_OK && !is_packed) status = copy_view(ctx, given, &packed);
    if (status == REAMS_OK) status = find_first_failure(ctx, is_packed ? given : &packed, true, &found);
    view_free_scratch(ctx, &packed);
    if (status == REAMS_OK) *position = found.info == INFO_FINE ? -1 : found.member;
    return blame("first_failure", status);
}
