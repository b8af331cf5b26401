#include "command.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { FEW_VALUES = 64, MOST_EVENTS = 256 };

static int report_error(void) { return complain(EXIT_ERROR, "%s", reams_last_error()); }

static reams_status open_context(const command *c, const char *device, reams_context **ctx) {
    reams_context *plain = NULL;
    reams_open(device, &plain);
    reams_status status = reams_derive(plain, &c->options, ctx);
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

/* ---- reams info ---- */

static bool describe_device(const command *c, const char *device) {
    reams_context *ctx = NULL;
    if (open_context(c, device, &ctx) != REAMS_OK) return false;
    printf("%s\n", reams_context_device(ctx));
    for (int32_t i = 0; i < reams_library_count(ctx); i++) {
        reams_library library;
        reams_describe_library(ctx, i, &library);
        printf("  %-10s %s%s\n", library.name, library.available ? "" : "unavailable: ", library.detail);
    }
    if (c->verbose) print_events(ctx);
    reams_close(ctx);
    return true;
}

static int print_info(const command *c) {
    printf("reams %s\n", reams_version());
    if (c->device) return describe_device(c, c->device) ? 0 : report_error();
    if (!describe_device(c, "cpu")) return report_error();
    for (int ordinal = 0;; ordinal++) {
        char name[32];
        snprintf(name, sizeof name, "cuda:%d", ordinal);
        if (describe_device(c, name)) continue;
        if (ordinal == 0) printf("cuda\n  unavailable: %s\n", reams_last_error());
        return 0;
    }
}

/* ---- reams OPERATION ---- */

static bool is_integer(reams_dtype t) { return t == REAMS_INT32 || t == REAMS_INT64; }

/* NumPy's promotion. */
static reams_dtype common_type(reams_dtype a, reams_dtype b) {
    if (is_integer(a) && is_integer(b)) return a == b ? a : REAMS_INT64;
    bool is_complex =
        a == REAMS_COMPLEX64 || a == REAMS_COMPLEX128 || b == REAMS_COMPLEX64 || b == REAMS_COMPLEX128;
    bool single =
        (a == REAMS_FLOAT32 || a == REAMS_COMPLEX64) && (b == REAMS_FLOAT32 || b == REAMS_COMPLEX64);
    return is_complex ? (single ? REAMS_COMPLEX64 : REAMS_COMPLEX128)
           : single   ? REAMS_FLOAT32
                      : REAMS_FLOAT64;
}

static reams_status load_inputs(const reams_context *ctx, const command *c, reams_tensor **inputs) {
    const reams_operation *op = c->operation;
    reams_dtype common = -1;
    for (int k = 0; k < c->input_count; k++) {
        reams_status status = reams_load(ctx, c->inputs[k], &inputs[k]);
        if (status != REAMS_OK) return status;
        reams_dtype own = reams_dtype_of(inputs[k]);
        if (!(op->index_inputs >> k & 1)) common = common < 0 ? own : common_type(common, own);
    }
    if (is_integer(common) && !op->takes_integers) common = REAMS_FLOAT64;
    for (int k = 0; k < c->input_count; k++) {
        reams_tensor *promoted = NULL;
        if (op->index_inputs >> k & 1 || reams_dtype_of(inputs[k]) == common) continue;
        reams_status status = reams_cast(ctx, inputs[k], common, &promoted);
        if (status != REAMS_OK) return status;
        reams_release(inputs[k]);
        inputs[k] = promoted;
    }
    return REAMS_OK;
}

void print_result(const reams_context *ctx, const command *c, const char *name, const reams_tensor *result) {
    printf("%s: %s (", name, reams_dtype_name(reams_dtype_of(result)));
    for (int32_t i = 0; i < reams_ndim(result); i++)
        printf("%s%" PRId64, i ? ", " : "", reams_shape(result)[i]);
    printf(reams_ndim(result) == 1 ? ",)" : ")");
    if (c->folder) printf(" in %s/%s.npy", c->folder, name);
    printf("\n");
    char text[FEW_VALUES * 96];
    if (reams_size(result) <= FEW_VALUES && reams_format(ctx, result, text, sizeof text, NULL) == REAMS_OK)
        printf("%s\n", text);
}

static int report_failures(const reams_tensor *info) {
    reams_context *cpu = NULL;
    reams_tensor *fetched = NULL;
    reams_open("cpu", &cpu);
    int code = reams_copy(cpu, info, &fetched) == REAMS_OK ? 0 : report_error();
    const int32_t *statuses = reams_data(fetched);
    int64_t failed = 0, first = 0;
    for (int64_t i = reams_size(fetched) - 1; i >= 0; i--)
        if (statuses[i]) failed++, first = i;
    if (failed) {
        char cause[64] = "holds NaN or infinity";
        if (statuses[first] > 0) snprintf(cause, sizeof cause, "failed at step %d", statuses[first]);
        code =
            complain(EXIT_MATRICES_FAILED,
                     "%" PRId64 " of %" PRId64
                     " matrices failed, and their results are NaN; the first, at flat index %" PRId64 ", %s",
                     failed, reams_size(fetched), first, cause);
    }
    reams_release(fetched);
    reams_close(cpu);
    return code;
}

static int compute(const reams_context *ctx, const command *c, reams_tensor **inputs, reams_tensor **results,
                   reams_tensor **info) {
    const reams_operation *op = c->operation;
    reams_request request = {op->name, (const reams_tensor *const *)inputs, c->arguments, c->input_count,
                             c->argument_count};
    reams_tensor **outputs[REAMS_MAX_OUTPUTS];
    for (int k = 0; k < REAMS_MAX_OUTPUTS; k++) outputs[k] = &results[k];
    if (load_inputs(ctx, c, inputs) || reams_call(ctx, &request, outputs, op->has_info ? info : NULL))
        return report_error();
    const char *provider = reams_last_provider();
    if (reams_synchronize(ctx)) return report_error();
    if (c->folder && save_results(ctx, c, results)) return EXIT_ERROR;

    printf("%s on %s%s%s\n", op->name, reams_context_device(ctx), provider[0] ? " by " : "", provider);
    for (int k = 0; k < op->output_count; k++) print_result(ctx, c, op->outputs[k], results[k]);
    if (!c->folder) printf("Nothing was saved: add -o DIR to keep the results.\n");
    return op->has_info ? report_failures(*info) : 0;
}

static int run_operation(const command *c) {
    reams_context *ctx = NULL;
    reams_tensor *inputs[REAMS_MAX_INPUTS] = {0}, *results[REAMS_MAX_OUTPUTS] = {0}, *info = NULL;
    if (open_context(c, c->device ? c->device : "auto", &ctx) != REAMS_OK) return report_error();
    int code = c->operation == &sparse_lstsq ? solve_sparse(ctx, c) : compute(ctx, c, inputs, results, &info);
    if (c->verbose) print_events(ctx);
    for (int k = 0; k < REAMS_MAX_INPUTS; k++) reams_release(inputs[k]);
    for (int k = 0; k < REAMS_MAX_OUTPUTS; k++) reams_release(results[k]);
    reams_release(info);
    reams_close(ctx);
    return code;
}

int main(int argc, char **argv) {
    command c;
    int code = 0;
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk, and we clean up */
    if (parse_command(argc, argv, &c, &code)) code = c.operation ? run_operation(&c) : print_info(&c);
    if (fflush(stdout) && !code) code = complain(EXIT_ERROR, "cannot print: %s", strerror(errno));
    return code;
}
