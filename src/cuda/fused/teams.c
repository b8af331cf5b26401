#include "cuda/fused/teams.h"

#include "cuda/direct/sizes.h"
#include "cuda/fused/team/buffers.h"
#include "cuda/fused/team/calls.h"
#include "cuda/fused/team/frame.h"
#include "cuda/fused/team/held.h"
#include "cuda/fused/team/jobs.h"
#include "cuda/fused/team/pass_text.h"
#include "cuda/fused/team/ports.h"
#include "cuda/fused/team/text.h"

#include <stdlib.h>

/* A team grows until each thread has no more than this of a result, and of the frame. */
enum { OWN_ELEMENTS = 24, OWN_BYTES = 1024 };
enum { USUAL_BLOCK = 128, LARGEST_BLOCK = 256, BLOCK_OVERHEAD = 1024 /* bytes */ };
enum { MOST_REGISTERS = 256, TILE_REGISTERS = 64, SPARE_REGISTERS = 64 };
enum { SCHEDULERS = 4, SCHEDULER_REGISTERS = 16384 }; /* of a multiprocessor */

/* ---- The team ---- */

static void release_plan(team_plan *p) { free(p->jobs), free(p->buffers); }

static reams_status make_plan(const routine *r, int threads, team_plan *p) {
    *p = (team_plan){r, threads};
    TRY(survey_buffers(p));
    TRY(list_jobs(p));
    hold_carries(p);
    return lay_out_frame(p);
}

static int threads_for(const routine *r) {
    int64_t threads = LEAST_TEAM;
    for (const routine_step *step = r->steps; step < r->steps + r->step_count; step++) {
        const record *own = step->record;
        if (!own) continue;
        const stack *result = &own->operand[own->op == OP_MATMUL ? 2 : 0];
        const bool is_plain = own->op == OP_MAP || own->op == OP_SUM || own->op == OP_MATMUL;
        threads = larger(threads, is_plain ? own->count * result->rows * result->cols / OWN_ELEMENTS
                                           : least_team_for(own));
    }
    return bucket(smaller(threads, WARP), LEAST_TEAM);
}

static int64_t block_bytes(const team_plan *p, int block) {
    return p->common_bytes + (int64_t)block / p->threads * p->frame_bytes;
}

static reams_status plan_teams(const routine *r, int shared_limit, team_plan *p) {
    for (int threads = threads_for(r);; threads *= 2) {
        TRY(make_plan(r, threads, p));
        const bool fits = block_bytes(p, WARP) <= shared_limit;
        if (fits && (threads == WARP || p->frame_bytes <= threads * OWN_BYTES)) return REAMS_OK;
        if (threads == WARP)
            return fail(REAMS_ERROR_UNAVAILABLE,
                        "a member would need %lld KiB of shared memory, and this GPU has %d",
                        (long long)divide_up(block_bytes(p, WARP), 1024), shared_limit / 1024);
        release_plan(p);
    }
}

/* ---- The block ---- */

static int registers_for(const team_plan *p) {
    int64_t most = TILE_REGISTERS;
    for (const job *j = p->jobs; j < p->jobs + p->job_count; j++)
        if (j->kind == CALL_JOB) most = larger(most, registers_of_call(j->step->record));
    return (int)smaller(SPARE_REGISTERS + most + p->held_registers, MOST_REGISTERS);
}

/* How many fit a multiprocessor at once. */
static int resident_blocks(const team_plan *p, int block, int shared_limit) {
    return (int)smaller((shared_limit + BLOCK_OVERHEAD) / (block_bytes(p, block) + BLOCK_OVERHEAD),
                        SCHEDULERS * (SCHEDULER_REGISTERS / WARP / registers_for(p)) * WARP / block);
}

/* A large one does the common jobs for more members, and a small one spreads a short batch more evenly. So
 * another size must keep clearly more threads at work. */
static int choose_block(const team_plan *p, int shared_limit) {
    int best = USUAL_BLOCK, most = best * resident_blocks(p, best, shared_limit) * 4 / 3;
    for (int block = WARP; block <= LARGEST_BLOCK; block *= 2) {
        const int threads = block * resident_blocks(p, block, shared_limit);
        if (threads > most) best = block, most = threads;
    }
    return best;
}

/* ---- The kernel ---- */

static void write_headers(FILE *out, const team_plan *p) {
    fputs("#include \"kernels/fused/team_place.h\"\n", out);
    for (const job *j = p->jobs; j < p->jobs + p->job_count; j++)
        if (j->kind == CALL_JOB || (is_elementwise(j) && type_needed_by(j->step->record) != NO_TYPE))
            fprintf(out, "#include \"kernels/fused/%s.h\"\n",
                    j->kind == CALL_JOB ? header_of_call(j->step->record) : "local_functions");
}

/* For each pass of the loop that starts or ends at a job. */
static reams_status write_held(FILE *out, const team_plan *p, const job *j, pass_duty duty) {
    const int way = duty == TAKE_HELD ? 1 : -1;
    for (j += way; !is_step(j, LOOP_STEP) && !is_step(j, END_STEP); j += way)
        if (is_elementwise(j) && !j->follows) TRY(write_pass(out, p, j, p->threads, duty));
    fputs("warp_sync();\n", out);
    return REAMS_OK;
}

static reams_status write_step(FILE *out, const team_plan *p, const job *j) {
    switch (j->step->kind) {
    case LOOP_STEP:
        TRY(write_held(out, p, j, TAKE_HELD));
        fprintf(out, "ROLLED for (index64 turn = 0; turn < words[%d]; turn++) {\n", j->step->word);
        if (j->step->stops)
            fputs("if (!warp_ballot(*", out), write_place(out, p, j->step->buffer, REAMS_INT32, 0),
                fputs(")) break;\n", out);
        return REAMS_OK;
    case END_STEP: return fputs("}\n", out), write_held(out, p, j, PUT_HELD);
    case CARRY_STEP: return REAMS_OK;
    default: return write_transfer(out, p, j), REAMS_OK;
    }
}

/* Loads do not wait for one another, nor do stores. */
static bool needs_barrier(const job *j, const job *next) {
    if (j->kind != STEP_JOB) return true;
    return (is_step(j, LOAD_STEP) || is_step(j, STORE_STEP)) && !(next && is_step(next, j->step->kind));
}

static reams_status write_passes(FILE *out, const team_plan *p, const job *first, const job *end,
                                 int threads) {
    for (const job *j = first, *next = NULL; j < end; j = next) {
        next = end_of_pass(p, j);
        if (is_elementwise(j)) TRY(write_pass(out, p, j, threads, DO_WORK));
        if (j->kind == CALL_JOB) write_call(out, p, j);
        if (j->kind == STEP_JOB) TRY(write_step(out, p, j));
        if (needs_barrier(j, next < end ? next : NULL))
            fputs(j->is_common ? "block_sync();\n" : "warp_sync();\n", out);
    }
    return REAMS_OK;
}

static reams_status write_kernel(FILE *out, const team_plan *p, int shared_limit) {
    const int block = choose_block(p, shared_limit);
    const job *own = p->jobs, *end = p->jobs + p->job_count;
    while (own < end && own->is_common) own++;
    write_headers(out, p);
    fprintf(out, "\nenum { TEAM = %d, BLOCK = %d, BLOCK_ITEMS = BLOCK / TEAM, RESIDENT_BLOCKS = %d };\n",
            p->threads, block, resident_blocks(p, block, shared_limit));
    fprintf(out, "enum { AXES = %d, COMMON_BYTES = %d, FRAME_BYTES = %d };\n\n", p->routine->batch_axes,
            p->common_bytes, p->frame_bytes);
    fputs("typedef struct ALIGNED(16) block_memory {\n"
          "char bytes[GREATER(COMMON_BYTES + BLOCK_ITEMS * FRAME_BYTES, 1)];\n"
          "} block_memory;\n\n"
          "FN void run_block(const index64 *words, index64 block, block_memory *memory) {\n"
          "char *const common = memory->bytes;\n",
          out);
    TRY(write_passes(out, p, p->jobs, own, block));
    fputs("const team_place me = find_team_place(words, block * BLOCK_ITEMS, TEAM);\n"
          "if (me.count <= 0) return;\n"
          "const batch_index at = index_of_member(words, AXES, me.member);\n"
          "char *const frame = common + COMMON_BYTES + frame_in_block(me) * FRAME_BYTES;\n",
          out);
    TRY(write_passes(out, p, own, end, p->threads));
    fputs("}\n", out);
    return REAMS_OK;
}

reams_status write_team_kernel(const routine *r, fitness least, int shared_limit, kernel_text *text,
                               FILE *out) {
    (void)least;
    team_plan p;
    reams_status status = plan_teams(r, shared_limit, &p);
    if (status == REAMS_OK) status = write_kernel(out, &p, shared_limit);
    text->base = (translation){"team", .members_in_part = WARP / p.threads}, text->kind = "teams";
    snprintf(text->base.manner, sizeof text->base.manner, "with a member in each team of %d threads",
             p.threads);
    release_plan(&p);
    return status;
}
