#include "core/work/routes.h"

#include "core/allocation.h"
#include "core/cancel.h"
#include "core/work/tape.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Choosing ---- */

const route *choose_route(const reams_context *ctx, const record *r, bool for_graph) {
    const backend *b = backend_of(ctx);
    const route *chosen = NULL;
    fitness best = UNFIT;
    for (route_list way = b->routes[r->op]; *way && (best != BEST || ctx->provider); way++) {
        fitness fit = b->fit(ctx, *way, r);
        if (fit == UNFIT) continue;
        if (ctx->provider && !strcmp(ctx->provider, (*way)->provider)) return *way;
        if (fit == BEST_IN_GRAPH) fit = for_graph || is_capturing(ctx) ? BEST : ABLE;
        if ((*way)->is_fused && (fit != BEST || ctx->provider)) continue;
        if (fit > best) best = fit, chosen = *way;
    }
    return chosen;
}

reams_status require_route(const reams_context *ctx, const record *r, bool for_graph, const route **way) {
    *way = choose_route(ctx, r, for_graph);
    if (*way) return REAMS_OK;
    return refuse("%lld x %lld is too large for every provider on %s", r->operand[0].rows, r->operand[0].cols,
                  ctx->device->name);
}

reams_status find_provider(const reams_context *ctx, const char **name) {
    char known[256] = "";
    for (int op = 0; op < OP_COUNT; op++)
        for (route_list way = backend_of(ctx)->routes[op]; *way; way++) {
            const char *provider = (*way)->provider;
            if (!strcmp(provider, *name))
                return *name = provider, backend_of(ctx)->check_provider(ctx, provider);
            size_t used = strlen(known);
            if (!strstr(known, provider))
                snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", provider);
        }
    return fail(REAMS_ERROR_UNAVAILABLE, "%s has no provider \"%s\", only %s", ctx->device->name, *name,
                known);
}

/* ---- Running ---- */

static _Thread_local const char *last_provider = "";

const char *reams_last_provider(void) { return last_provider; }

const char *swap_last_provider(const char *name) {
    const char *old = last_provider;
    last_provider = name;
    return old;
}

static reams_status check_graph_can_hold(const route *way, const record *r) {
    if (!way->waits_for) return REAMS_OK;
    return refuse("%lld x %lld matrices go to %s, which cannot be captured in a CUDA graph",
                  r->operand[0].rows, r->operand[0].cols, way->waits_for);
}

reams_status run_route(const reams_context *ctx, const route *way, const record *r) {
    TRY(check_cancelled(ctx));
    if (way->waits_for && is_capturing(ctx)) return check_graph_can_hold(way, r);
    reams_status status = ctx->tape ? tape_append(ctx->tape, r) : backend_of(ctx)->run(ctx, way, r);
    last_provider = way->provider;
    return status;
}

reams_status run_record(const reams_context *ctx, const record *r) {
    const route *way = NULL;
    TRY(require_route(ctx, r, false, &way));
    return run_route(ctx, way, r);
}

/* ---- Reading, without running ---- */

reams_status check_capturable(const reams_context *ctx, const record *r) {
    const route *way = NULL;
    TRY(require_route(ctx, r, true, &way));
    return check_graph_can_hold(way, r);
}

/* A record takes its scratch in one piece and gives it back, so the largest serves them all. */
static reams_status set_scratch_aside(const reams_context *ctx, const tape *t, bool for_graph) {
    int64_t most = 0;
    for (int64_t i = 0; i < t->count; i++) {
        const record *r = &t->records[i];
        const route *way = NULL;
        int64_t bytes = 0;
        TRY(require_route(ctx, r, for_graph, &way));
        TRY(backend_of(ctx)->measure_scratch(ctx, way, r, &bytes));
        most = larger(most, bytes);
    }
    void *scratch = NULL;
    TRY(memory_allocate(ctx, most, SCRATCH, &scratch));
    scratch_free(ctx, scratch, most);
    return REAMS_OK;
}

reams_status prepare_tape(const reams_context *ctx, const tape *t, bool for_graph) {
    if (backend_of(ctx)->load) TRY(backend_of(ctx)->load(ctx, t, for_graph));
    return ctx->keeper && t->count ? set_scratch_aside(ctx, t, for_graph) : REAMS_OK;
}

reams_status prepare_work(const reams_context *ctx, work_issuer *issue, void *argument, bool for_graph) {
    tape t = {0};
    reams_context taping = *ctx;
    taping.tape = &t;
    reams_status status = issue(&taping, argument);
    if (status == REAMS_OK) status = prepare_tape(ctx, &t, for_graph);
    release_tape(&t);
    return status;
}
