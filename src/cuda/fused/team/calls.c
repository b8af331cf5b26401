#include "cuda/fused/team/calls.h"

#include "cuda/direct/sizes.h"
#include "kernels/crew/crew_room.h"
#include "kernels/steps/spectral_step.h"

/* ---- Who takes a matrix ---- */

static int order_of(const record *r) { return (int)larger(r->operand[0].rows, r->operand[0].cols); }
static bool is_thin(const record *r) { return order_of(r) > WARP; }

/* These work in the frame, where their operands lie. */
static bool is_in_place(const record *r) { return r->op == OP_SPECTRAL || is_for_crews(r->op); }

/* A member's few small matrices, or its many larger ones, go one to a thread. */
static bool suits_lanes(const record *r) {
    enum { SMALL = 4, MANY = 4 };
    if (is_in_place(r) || (r->op == OP_SUBSTITUTE && r->count == 1)) return false;
    return r->op == OP_POLAR || (lane_fit(r) == BEST && (order_of(r) <= SMALL || r->count >= MANY));
}

/* The others go to squads, which are the team or equal parts of it. */
static bool needs_squads(const record *r) { return !is_in_place(r) && !suits_lanes(r); }

int least_team_for(const record *r) {
    if (!needs_squads(r)) return LEAST_TEAM;
    return bucket(smaller(order_of(r), WARP), r->op == OP_SUBSTITUTE ? LEAST_TEAM : TEAM_LEAST);
}

static int squad_threads(const record *r, int team) {
    return r->op == OP_SUBSTITUTE && r->count == 1 ? team : least_team_for(r);
}

static const struct {
    const char *function, *header;
} for_squads[OP_COUNT] = {[OP_CHOLESKY] = {"cholesky", "team_cholesky"},
                          [OP_SUBSTITUTE] = {"substitute", "team_substitute"},
                          [OP_LU] = {"lu", "team_lu"},
                          [OP_SOLVE] = {"solve", "team_lu"},
                          [OP_INVERSE] = {"inverse", "team_lu"},
                          [OP_DETERMINANT] = {"determinant", "team_lu"},
                          [OP_QR] = {"qr", "team_qr"},
                          [OP_EIGH] = {"eigh", "team_spectra"},
                          [OP_SVD] = {"svd", "team_spectra"},
                          [OP_EXPM] = {"expm", "team_exponential"}};

const char *header_of_call(const record *r) {
    if (is_for_crews(r->op)) return "local_crews";
    return r->op == OP_SPECTRAL ? "local_steps" : suits_lanes(r) ? "local_factors" : for_squads[r->op].header;
}

/* ---- What they need ---- */

/* A bound on its function's ..._WORK_BYTES, which the kernel's text checks. */
static int squad_work_bytes(const record *r, int threads) {
    const int scalar = (int)reams_dtype_size(r->dtype), real = scalar / parts_in(r->dtype);
    const int rows = (int)r->operand[0].rows, cols = (int)r->operand[0].cols;
    const int for_divisor = (int)round_up(real + 2 * scalar, RUN_BYTES) + 4;
    const int for_reflectors = (threads / 2 + 5) * scalar, for_vectors = (threads / 2 + 4) * real;
    const int for_values = for_reflectors + 16 * real;
    if (is_thin(r)) return (cols * ((rows | 1) + cols + 2) * scalar + 4 * RUN_BYTES);
    switch (r->op) {
    case OP_CHOLESKY: return threads * 2 * scalar;
    case OP_SUBSTITUTE: return threads * for_divisor;
    case OP_EXPM: return threads * (2 * (threads * scalar + RUN_BYTES) + real) + WARP * real;
    case OP_QR: return threads * (threads * 5 / 8 + 4) * scalar;
    case OP_EIGH: return threads * (for_values + (r->operand[2].data ? for_vectors : 0));
    case OP_SVD:
        return threads * (for_values +
                          (r->operand[1].data || r->operand[3].data ? for_reflectors + 2 * for_vectors : 0));
    default: return threads * (threads * scalar + RUN_BYTES + 4 + for_divisor) + RUN_BYTES;
    }
}

static int squad_room(const record *r, int team) {
    return (int)round_up(squad_work_bytes(r, squad_threads(r, team)), RUN_BYTES);
}

int work_bytes_of_call(const record *r, int team) {
    if (is_for_crews(r->op))
        return (int)round_up(crew_work(r->op, r->operand[0].rows) * reams_dtype_size(r->dtype), RUN_BYTES);
    return needs_squads(r) ? team / squad_threads(r, team) * squad_room(r, team) : 0;
}

int registers_of_call(const record *r) {
    const int words = (int)reams_dtype_size(r->dtype) / 4, order = order_of(r);
    const bool is_spectral = r->op == OP_EIGH || r->op == OP_SVD || r->op == OP_POLAR;
    if (is_in_place(r) || is_thin(r)) return 0;
    if (r->op == OP_EXPM) return 5 * (suits_lanes(r) ? order * order : bucket(order, TEAM_LEAST)) * words;
    if (suits_lanes(r)) return (is_spectral ? 4 : 2) * order * (int)side_of(r) * words;
    return (is_spectral || r->op == OP_QR ? 3 : 2) * bucket(order, TEAM_LEAST) * words;
}

/* ---- Text ---- */

static int batch_axes_of(const job *j) { return j->operand->rank - 2; }
static unsigned stacks_of(const job *j) { return (j->reads | j->writes) & ~(1U << WORK_OPERAND); }

static void write_record_start(FILE *out, const job *j, const char *member) {
    write_indices(out, j->operand, batch_axes_of(j), member);
    fprintf(out, "record r;\nstart_record(&r, (op_code)%d);\n", j->step->record->op);
    write_parameters(out, j->step->record);
}

/* Where an operand lies, its rows and columns, and their strides. */
static void write_view(FILE *out, const team_plan *p, const job *j, int k) {
    const int outer = batch_axes_of(j);
    const walk *w = &j->operand[k];
    const team_buffer *b = &p->buffers[w->buffer];
    write_address(out, p, w, outer);
    fprintf(out, ", %d, %d, %d, %d", w->extent[outer], w->extent[outer + 1],
            padded(b, w->stride[outer]) / element_bytes(w),
            padded(b, w->stride[outer + 1]) / element_bytes(w));
}

static void write_views(FILE *out, const team_plan *p, const job *j) {
    EACH_OPERAND(k, stacks_of(j))
        fprintf(out, "set_view(&r, %d, %d, ", k, j->operand[k].dtype), write_view(out, p, j, k),
            fputs(");\n", out);
}

/* The whole team is the crew of each matrix in turn. */
static void write_crews(FILE *out, const team_plan *p, const job *j) {
    const record *r = j->step->record;
    const int work = j->writes >> WORK_OPERAND & 1 ? p->buffers[j->operand[WORK_OPERAND].buffer].offset : 0;
    fprintf(out, "ROLLED for (int item = 0; item < %lld; item++) {\n", r->count);
    write_record_start(out, j, "item"), write_views(out, p, j);
    fprintf(out, "run_local_crew(&r, (op_code)%d, TEAM, (scalar *)(frame + %d));\nwarp_sync();\n}\n", r->op,
            work);
}

static void write_tasks(FILE *out, const team_plan *p, const job *j) {
    const record *r = j->step->record;
    const int rows = (int)task_rows(r), cols = (int)task_cols(r);
    char member[24];
    snprintf(member, sizeof member, "item / %d", rows * cols);
    write_sharing_out(out, j, (int)r->count * rows * cols), write_record_start(out, j, member);
    write_views(out, p, j);
    fprintf(out, "run_task(&r, (spectral_step)%d, 0, item / %d %% %d, item %% %d);\n}\n", step_in(r), cols,
            rows, cols);
}

/* Between an operand and the thread's own array. */
static void write_copy(FILE *out, const team_plan *p, const job *j, int k) {
    const walk *w = &j->operand[k];
    const int outer = batch_axes_of(j), cols = w->extent[outer + 1];
    const char *type = is_complex(w->dtype) ? "scalar" : type_text(w->dtype);
    fprintf(out, "EACH(i, %d) EACH(j, %d) {\n%s *own = &a%d[i * %d + j], *there = (%s *)(", w->extent[outer],
            cols, type, k, cols, type);
    write_address(out, p, w, outer), write_move(out, p, w, outer, (const char *[]){"i", "j"});
    fputs(j->writes >> k & 1 ? ");\n*there = *own;\n}\n" : ");\n*own = *there;\n}\n", out);
}

static void write_lanes(FILE *out, const team_plan *p, const job *j) {
    const record *r = j->step->record;
    const int rows = (int)r->operand[0].rows, cols = (int)r->operand[0].cols, sides = sides_of(r);
    write_sharing_out(out, j, (int)r->count), write_record_start(out, j, "item");
    EACH_OPERAND(k, stacks_of(j)) {
        const stack *s = &r->operand[k];
        fprintf(out, "%s a%d[%lld];\nset_operand(&r, %d, a%d, %d, %lld, %lld);\n",
                is_complex(s->dtype) ? "scalar" : type_text(s->dtype), k, s->rows * s->cols, k, k, s->dtype,
                s->rows, s->cols);
    }
    EACH_OPERAND(k, j->reads & ~j->writes) write_copy(out, p, j, k);
    fprintf(out,
            "scalar work[LOCAL_WORK(%d, %d, %d)];\nrun_local_lanes(&r, (op_code)%d, %d, %d, %d, %d, work);\n",
            rows, cols, sides, r->op, rows, cols, sides, wanted_operands(r));
    EACH_OPERAND(k, j->writes) write_copy(out, p, j, k);
    fputs("}\n", out);
}

static void write_squad_call(FILE *out, const team_plan *p, const job *j, const char *function) {
    const record *r = j->step->record;
    write_indices(out, j->operand, batch_axes_of(j), "s.member");
    fputs("const squad_operand operand[] = {", out);
    for (int k = 0; k < RECORD_OPERANDS; k++) {
        fputs(r->operand[k].data ? "{" : "{0", out);
        if (r->operand[k].data) write_view(out, p, j, k);
        fputs("}, ", out);
    }
    fprintf(out, "};\nsquad_%s(s, operand", function);
    if (r->op == OP_SUBSTITUTE) fprintf(out, ", %d", r->parameter.plan);
    if (r->op == OP_EIGH) fprintf(out, ", %d", r->parameter.is_upper);
    if (r->op == OP_SVD) fprintf(out, ", %d", r->parameter.right_leads);
    fputs(");\n", out);
}

static void write_squads(FILE *out, const team_plan *p, const job *j) {
    const record *r = j->step->record;
    const char *function = is_thin(r) ? "thin_qr" : for_squads[r->op].function;
    const int threads = squad_threads(r, p->threads), room = squad_room(r, p->threads);
    fprintf(out, "CHECK_ROOM(%d, WORK_BYTES_FOR_%s(%d, %lld, %lld, %d));\n", room, function, threads,
            r->operand[0].rows, r->operand[0].cols, wanted_operands(r));
    fprintf(out, "ROLLED for (int first = 0; first < %lld; first += %d) {\n", r->count, p->threads / threads);
    fprintf(out, "const squad s = find_squad(%d, me.rank, first, %lld, frame + %d, %d);\n", threads, r->count,
            p->buffers[j->operand[WORK_OPERAND].buffer].offset, room);
    write_squad_call(out, p, j, function);
    fputs(r->count > p->threads / threads ? "warp_sync();\n}\n" : "}\n", out);
}

void write_call(FILE *out, const team_plan *p, const job *j) {
    const record *r = j->step->record;
    (r->op == OP_SPECTRAL  ? write_tasks
     : is_for_crews(r->op) ? write_crews
     : suits_lanes(r)      ? write_lanes
                           : write_squads)(out, p, j);
}
