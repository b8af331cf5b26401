#include "cuda/fused/routines.h"

#include "core/work/tape.h"
#include "cuda/fused/lanes.h"
#include "cuda/fused/teams.h"
#include "cuda/libraries/cache.h"

#include <stdlib.h>
#include <string.h>

/* ---- Translating ---- */

/* In order of preference. */
static const struct {
    const char *provider;
    kernel_writer *write;
    fitness least;
} writers[] = {
    {"lane", write_lane_kernel, BEST}, {"team", write_team_kernel, ABLE}, {"lane", write_lane_kernel, ABLE}};

/* That of its factorisations and complex functions; or else of its first floating port. */
static reams_status find_type(const routine *r, int *dtype) {
    *dtype = NO_TYPE;
    for (const routine_step *step = r->steps; step < r->steps + r->step_count; step++) {
        const int type = step->record ? type_needed_by(step->record) : NO_TYPE;
        if (type != NO_TYPE && *dtype != NO_TYPE && type != *dtype)
            return fail(REAMS_ERROR_UNAVAILABLE, "it has the mathematics of both %s and %s",
                        reams_dtype_name(*dtype), reams_dtype_name(type));
        if (type != NO_TYPE) *dtype = type;
    }
    for (const port *p = r->ports; *dtype == NO_TYPE && p < r->ports + r->port_count; p++)
        if (!is_integer(p->dtype)) *dtype = p->dtype;
    if (*dtype == NO_TYPE) *dtype = REAMS_FLOAT32;
    return REAMS_OK;
}

/* A kernel is named for its text, so that equal routines share it. */
static reams_status write_source(const gpu *g, const routine *r, int way, int dtype, kernel_text *text) {
    size_t bytes = 0;
    FILE *out = open_memstream(&text->source, &bytes);
    if (!out) return fail(REAMS_ERROR_MEMORY, "out of host memory for a kernel's text");
    fprintf(out, "#define DTYPE %d\n#define WORDS %d\n", dtype, r->word_count);
    reams_status status = writers[way].write(r, writers[way].least, g->shared_limit, text, out);
    if (status == REAMS_OK && !fflush(out)) {
        text->hash = hash_of_text(text->source);
        snprintf(text->name, sizeof text->name, "reams_fused_%s_%s_%08x", text->kind,
                 short_name_of_type(dtype), (unsigned)(text->hash >> 32));
        fprintf(out, "\n#define KERNEL_NAME %s\n#include \"kernels/fused/entry.h\"\n", text->name);
    }
    const bool is_cut_short = ferror(out);
    if (fclose(out) || is_cut_short)
        status = fail(REAMS_ERROR_MEMORY, "out of host memory for a kernel's text");
    if (status != REAMS_OK) free(text->source);
    return status;
}

static void release(translation *t) { free(((kernel_text *)t)->source), free(t); }

/* The context's own provider goes first. Teams take the largest members, so theirs is the reason if no way
 * will do. */
static reams_status write_any_way(const reams_context *ctx, const routine *r, int dtype, kernel_text *text) {
    char reason[MESSAGE_BYTES] = "";
    for (int is_chosen = 1; is_chosen >= 0; is_chosen--)
        for (int way = 0; way < COUNT_OF(writers); way++) {
            if ((ctx->provider && !strcmp(ctx->provider, writers[way].provider)) != is_chosen) continue;
            const reams_status status = write_source(gpu_of(ctx), r, way, dtype, text);
            if (status != REAMS_ERROR_UNAVAILABLE) return status;
            if (writers[way].write == write_team_kernel)
                snprintf(reason, sizeof reason, "%s", reams_last_error());
        }
    return fail(REAMS_ERROR_UNAVAILABLE, "%s", reason);
}

reams_status gpu_translate(const reams_context *ctx, const routine *r, translation **out) {
    int dtype = 0;
    TRY(find_type(r, &dtype));
    kernel_text *text = host_zeros(sizeof *text);
    const reams_status status = text ? write_any_way(ctx, r, dtype, text) : REAMS_ERROR_MEMORY;
    if (status != REAMS_OK) return free(text), status;
    text->base.release = release, *out = &text->base;
    return REAMS_OK;
}

/* ---- Running ---- */

static kernel *kernel_of(const reams_context *ctx, const translation *t) {
    const uint64_t hash = ((const kernel_text *)t)->hash;
    return find_kernel(gpu_of(ctx), &(kernel_choice){"fused", .rows = (int)(hash >> 48),
                                                     (int)(hash >> 24 & 0xffffff), (int)(hash & 0xffffff)});
}

reams_status want_routine(kernel_set *set, const translation *t) {
    const kernel_text *text = (const kernel_text *)t;
    kernel *k = kernel_of(set->ctx, t);
    return k ? want_kernel(set, (kernel_need){k, text->name, text->source}) : REAMS_ERROR_MEMORY;
}

static reams_status load_routine(const reams_context *ctx, const translation *t) {
    kernel_set missing = {ctx};
    TRY(want_routine(&missing, t));
    return load_kernels(&missing);
}

static reams_status load_and_launch(const reams_context *ctx, const translation *t, index64 *words) {
    const kernel *k = kernel_of(ctx, t);
    if (!k) return REAMS_ERROR_MEMORY;
    if (!k->ready) TRY(load_routine(ctx, t));
    return launch_with(ctx, k, words, &words[FIRST_BLOCK_WORD], words[COUNT_WORD]);
}

reams_status gpu_run_routine(const reams_context *ctx, const translation *t, index64 *words) {
    if (ctx->tape) return tape_append_routine(ctx->tape, t);
    visit v;
    TRY(gpu_enter(gpu_of(ctx), &v));
    const reams_status status = load_and_launch(ctx, t, words);
    gpu_leave(&v);
    return status;
}
