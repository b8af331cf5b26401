#include "cpu/fused/interpreter.h"

#include "cpu/fused/assemble.h"
#include "cpu/fused/stragglers.h"
#include "cpu/routes.h"
#include "routine/unroll.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPERANDS = 1 << 20 };
enum { USUAL_TURNS = 8 }; /* of a loop that stops */

typedef struct interpreted {
    translation base;
    const routine *routine;
    assembly code;
} interpreted;

/* ---- Translating ---- */

extern const instruction_set packs_baseline_0, packs_baseline_1, packs_avx2_0, packs_avx2_1, packs_avx512_0,
    packs_avx512_1;

static const struct vectors {
    const char *provider;
    const instruction_set *sets[2];
} every_width[] = {
#ifdef __x86_64__
    {"avx512", {&packs_avx512_0, &packs_avx512_1}},
    {"avx2", {&packs_avx2_0, &packs_avx2_1}},
#endif
    {"baseline", {&packs_baseline_0, &packs_baseline_1}}};

static const struct vectors *vectors_named(const char *name) {
    for (const struct vectors *v = every_width; name && v < every_width + COUNT_OF(every_width); v++)
        if (!strcmp(v->provider, name)) return v;
    return vectors_named(best_lanes());
}

static void release(translation *t) { release_assembly(&((interpreted *)t)->code), free(t); }

static bool sums_lines(const routine *r) {
    for (int k = 0; k < r->port_count; k++)
        if (r->ports[k].sums_lines) return true;
    return false;
}

/* Turning long rows into lanes costs more than reducing them where they lie. */
static bool only_reduces_long_rows(const routine *r) {
    bool only_reduces = true, is_long = false;
    for (const routine_step *s = r->steps; s < r->steps + r->step_count; s++) {
        const bool reduces = s->kind == RECORD_STEP && s->record->op == OP_SUM;
        only_reduces &= reduces || s->kind == LOAD_STEP || s->kind == STORE_STEP;
        is_long |= reduces && s->record->operand[0].rows > SUM_LONG;
    }
    return only_reduces && is_long;
}

reams_status cpu_translate(const reams_context *ctx, const routine *r, translation **out) {
    if (only_reduces_long_rows(r)) return fail(REAMS_ERROR_UNAVAILABLE, "it only reduces a long axis");
    const struct vectors *v = vectors_named(ctx->provider);
    interpreted *own = host_zeros(sizeof *own);
    if (!own) return REAMS_ERROR_MEMORY;
    *own = (interpreted){{v->provider, "", PACK_GRAIN, true, release}, r};
    cells c;
    reams_status status = unroll_routine(r, MOST_OPERANDS, &c);
    if (status == REAMS_OK) status = assemble(ctx, r, &c, v->sets, &own->code);
    release_cells(&c);
    if (status != REAMS_OK) return release(&own->base), status;
    snprintf(own->base.manner, sizeof own->base.manner, "interpreted for %d members at a time",
             own->code.pack_width);
    own->base.sums_lines = sums_lines(r);
    if (own->base.sums_lines) own->base.members_in_part = own->code.pack_width;
    *out = &own->base;
    return REAMS_OK;
}

/* ---- Running ---- */

/* A job is given a record, so this begins with one. */
typedef struct invocation {
    record unused;
    const interpreted *own;
    const index64 *words;
} invocation;

static void run_loop(const instruction *loop, pack p) {
    exchanges made;
    made.count = 0;
    for (; p.turn < p.words[loop->a] && (!loop->c || narrow_to_stragglers(loop, &p, &made)); p.turn++)
        for (const instruction *i = loop + 1, *end = i + loop->count; i < end; i++) i->run(i, &p);
    undo_exchanges(loop, &p, &made);
}

static void interpret(const instruction *i, const instruction *end, const pack *p) {
    for (; i < end; i++)
        if (i->run)
            i->run(i, p);
        else
            run_loop(i, *p), i += i->count;
}

static pack first_pack(const invocation *call, void *frame) {
    const translation *t = &call->own->base;
    return (pack){frame, .routine = call->own->routine, call->words,
                  .parts = count_parts(call->own->routine, t, call->words), t->members_in_part};
}

static void run_packs(const record *r, int64_t first, int64_t end, void *frame) {
    const invocation *call = (const invocation *)r;
    const assembly *code = &call->own->code;
    const instruction *varying = code->instructions + code->uniform_count;
    pack p = first_pack(call, frame);
    for (p.first = first; p.first < end; p.first += p.count) {
        p.count = (int)smaller(end - p.first, code->pack_width), p.width = (int)round_up(p.count, PACK_GRAIN);
        p.part = p.first / PACK_GRAIN;
        interpret(p.first == first ? code->instructions : varying, code->instructions + code->count, &p);
    }
}

/* The items are the parts of the lines. The first may be short, so what all share is worked out in full. */
static void run_lines(const record *r, int64_t first, int64_t end, void *frame) {
    const invocation *call = (const invocation *)r;
    const assembly *code = &call->own->code;
    const instruction *varying = code->instructions + code->uniform_count;
    const int64_t length = line_length(call->own->routine, call->words);
    pack p = first_pack(call, frame);
    p.width = code->pack_width, p.parts_in_line = divide_up(length, code->pack_width);
    for (p.part = first; p.part < end; p.part++) {
        const int64_t along = p.part % p.parts_in_line * code->pack_width;
        p.first = p.part / p.parts_in_line * length + along;
        p.count = (int)smaller(length - along, code->pack_width);
        if (p.part == first) interpret(code->instructions, varying, &p);
        p.width = (int)round_up(p.count, PACK_GRAIN);
        interpret(varying, code->instructions + code->count, &p);
    }
}

static job plan_packs(const reams_context *ctx, const invocation *call, double cost) {
    const assembly *code = &call->own->code;
    const int64_t count = call->words[COUNT_WORD], width = code->pack_width;
    if (call->own->base.sums_lines)
        return (job){count_parts(call->own->routine, &call->own->base, call->words), 1, cost * (double)width,
                     code->frame_bytes, run_lines};
    /* A few members with long loops gain more by threads than by width. */
    const int64_t share = round_up(divide_up(count, thread_limit(ctx)), PACK_GRAIN);
    return (job){count, smaller(share, width), cost, code->frame_bytes, run_packs};
}

reams_status cpu_run_routine(const reams_context *ctx, const translation *t, index64 *words) {
    const invocation call = {.own = (const interpreted *)t, words};
    const routine *r = call.own->routine;
    const assembly *code = &call.own->code;
    if (ctx->tape) return REAMS_OK;
    int64_t turns = 0;
    for (const routine_step *step = r->steps; step < r->steps + r->step_count; step++)
        if (step->kind == LOOP_STEP)
            turns = larger(turns, step->stops ? smaller(words[step->word], USUAL_TURNS) : words[step->word]);
    const job j = plan_packs(ctx, &call, code->cost + (double)turns * code->turn_cost);
    return run_job(ctx, &call.unused, &j, false);
}
