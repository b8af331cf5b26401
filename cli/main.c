#include "command.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { MOST_EVENTS = 256 };

static reams_status open_context(const command *c, const char *device, reams_context **ctx) {
    reams_context *plain = NULL;
    reams_status status = reams_open(device, &plain);
    if (status == REAMS_OK) status = reams_derive(plain, &c->options, ctx);
    reams_close(plain);
    return status;
}

static void print_events(const reams_context *ctx) {
    reams_event events[MOST_EVENTS];
    int32_t count = reams_read_events(ctx, events, MOST_EVENTS);
    fflush(stdout);
    fprintf(stderr, "%-44s %12s %14s\n", "event", "delta ms", "cumulative ms");
    for (const reams_event *e = events; e < events + count; e++)
        fprintf(stderr, "%-44s %12.3f %14.3f\n", e->name, 1e3 * e->delta, 1e3 * e->cumulative);
}

static void explain_choice(FILE *to, const char *device, const reams_context *ctx) {
    reams_context *gpu = NULL;
    if (strcmp(device, "auto") || strcmp(reams_context_device(ctx), "cpu")) return;
    fflush(stdout);
    if (reams_open("cuda", &gpu) != REAMS_OK) fprintf(to, "not using a GPU: %s\n", reams_last_error());
    reams_close(gpu);
}

/* ---- reams info ---- */

static reams_status describe_device(const command *c, const char *device) {
    reams_context *ctx = NULL;
    reams_status status = open_context(c, device, &ctx);
    if (status != REAMS_OK) return status;
    printf("%s\n", reams_context_device(ctx));
    for (int32_t i = 0; i < reams_library_count(ctx); i++) {
        reams_library library;
        reams_describe_library(ctx, i, &library);
        printf("  %-10s %s%s\n", library.name, library.available ? "" : "unavailable: ", library.detail);
    }
    explain_choice(stdout, device, ctx);
    if (c->verbose) print_events(ctx);
    reams_close(ctx);
    return REAMS_OK;
}

static int print_info(const command *c) {
    printf("reams %s\n", reams_version());
    reams_status status = describe_device(c, c->device ? c->device : "cpu");
    if (status != REAMS_OK) return report_refusal(status);
    if (c->device) return 0;
    for (int ordinal = 0;; ordinal++) {
        char name[32];
        snprintf(name, sizeof name, "cuda:%d", ordinal);
        if (describe_device(c, name) == REAMS_OK) continue;
        bool is_there = strstr(reams_last_error(), name); /* a card that cannot work is named */
        if (is_there || ordinal == 0)
            printf("%s\n  unavailable: %s\n", is_there ? name : "cuda", reams_last_error());
        if (!is_there) return 0;
    }
}

/* ---- The other verbs ---- */

static int do_work(const command *c) {
    reams_context *ctx = NULL;
    const char *device = c->device ? c->device : "auto";
    reams_status status = open_context(c, device, &ctx);
    if (status != REAMS_OK) return report_refusal(status);
    if (c->verbose) explain_choice(stderr, device, ctx);
    watch_for_interrupts(ctx);
    int code = (c->verb == WARM                  ? warm
                : c->operation == &sparse_lstsq  ? solve_sparse
                : c->operation == &optimize_file ? optimize
                                                 : compute)(ctx, c);
    discard_results();
    stop_watching();
    if (c->verbose) print_events(ctx);
    reams_close(ctx);
    return code;
}

int main(int argc, char **argv) {
    command c;
    int code = 0;
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk, and we clean up */
    if (parse_command(argc, argv, &c, &code)) code = c.verb == INFO ? print_info(&c) : do_work(&c);
    if (fflush(stdout) && !code) code = complain(EXIT_ERROR, "cannot print: %s", strerror(errno));
    return code;
}
