#include "core/cancel.h"

#include <time.h>

enum { ASKS_A_SECOND = 20 };

void reams_cancel(reams_context *ctx) {
    if (ctx) *ctx->cancelling.requested = true;
}

/* The caller's hook may be slow, as when it takes an interpreter's lock. The coarse clock costs 5 ns. */
static bool is_time_to_ask(void) {
    static _Thread_local int64_t asked_in;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t before = asked_in;
    asked_in = now.tv_sec * ASKS_A_SECOND + now.tv_nsec / (1000000000 / ASKS_A_SECOND);
    return asked_in != before;
}

reams_status check_cancelled(const reams_context *ctx) {
    const cancelling *c = &ctx->cancelling;
    if ((c->requested && *c->requested) || (c->ask && is_time_to_ask() && c->ask(c->user)))
        return fail(REAMS_ERROR_CANCELLED, "it was cancelled");
    return REAMS_OK;
}
