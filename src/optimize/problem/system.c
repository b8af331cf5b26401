#include "optimize/problem/system.h"

#include "graph/elements.h"

#include <stdlib.h>

void forget_system(reams_problem *p) {
    if (p->system) close_normal_solver(&p->system->solver), release_holdings(&p->system->held);
    free(p->system), p->system = NULL;
}

/* ---- Columns ---- */

/* What the variables have as their first column until they are laid out. */
enum { KEPT = -1, ELIMINATED = -2 };

/* Whether no residual would have two eliminated blocks, if these joined them. */
static bool stays_independent(const reams_problem *p, const reams_variables *v) {
    for (const residual_group *g = p->groups; g; g = g->next) {
        int count = 0;
        for (const argument *a = g->arguments; a < g->arguments + g->argument_count; a++)
            count += is_free(a) && (a->variables == v || a->variables->first_column == ELIMINATED);
        if (count > 1) return false;
    }
    return true;
}

/* Marks an independent set of blocks of that width, beginning with the most numerous, and gives its columns.
 */
static int64_t mark_independent(reams_problem *p, int width) {
    reams_variables *largest = NULL;
    for (reams_variables *v = p->variables; v; v = v->next) v->first_column = KEPT;
    for (reams_variables *v = p->variables; v; v = v->next)
        if (!v->is_constant && v->freedom == width && (!largest || v->count > largest->count) &&
            stays_independent(p, v))
            largest = v;
    if (!largest) return 0;
    int64_t columns = 0;
    largest->first_column = ELIMINATED;
    for (reams_variables *v = p->variables; v; v = v->next)
        if (!v->is_constant && v->freedom == width && stays_independent(p, v))
            v->first_column = ELIMINATED, columns += v->count * width;
    return columns;
}

/* A few blocks that many residuals share would fill the rest in, so those eliminated must be the greater
 * part. Gives their width, or 0. */
static int choose_eliminated(reams_problem *p, const int64_t *columns_by_width, int64_t columns) {
    for (int width = 1; width <= WIDEST_BLOCK; width++)
        if (columns_by_width[width] && 2 * columns_by_width[width] >= columns &&
            2 * mark_independent(p, width) >= columns)
            return width;
    mark_independent(p, 0);
    return 0;
}

/* Variables of one width lie together, so that few bands serve any number of them. */
static void add_band(reams_problem *p, block_jacobian *j, band *bands, int width, int64_t mark) {
    band b = {width, 0, j->cols};
    for (reams_variables *v = p->variables; v; v = v->next)
        if (!v->is_constant && v->freedom == width && v->first_column == mark)
            v->first_column = j->cols, b.count += v->count, j->cols += v->count * width;
    if (b.count) bands[j->bands.end++ - bands] = b;
}

static reams_status lay_out_columns(const reams_context *ctx, reams_problem *p, problem_system *s,
                                    bool *eliminates) {
    int64_t columns_by_width[WIDEST_BLOCK + 1] = {0}, columns = 0;
    band *bands = NULL;
    HOLD_ON_HOST(ctx, &s->held, bands, WIDEST_BLOCK + 1);
    for (const reams_variables *v = p->variables; v; v = v->next)
        if (!v->is_constant)
            columns_by_width[v->freedom] += v->count * v->freedom, columns += v->count * v->freedom;
    if (columns > INT32_MAX) return refuse("a problem may have 2^31 - 1 unknowns");
    const int eliminated_width = choose_eliminated(p, columns_by_width, columns);
    s->j.bands = (band_range){bands, bands};
    for (int width = 1; width <= WIDEST_BLOCK; width++)
        if (columns_by_width[width]) add_band(p, &s->j, bands, width, KEPT);
    add_band(p, &s->j, bands, eliminated_width, ELIMINATED);
    *eliminates = eliminated_width;
    return REAMS_OK;
}

/* ---- Rows ---- */

static strip strip_for(const block_jacobian *j, const residual_group *g, const argument *a) {
    const int64_t column = a->variables->first_column;
    const band *b = j->bands.end - 1;
    while (b->first_column > column) b--;
    return (strip){b, g->rows, g->count, j->rows, a->indices, (column - b->first_column) / b->size};
}

static reams_status lay_out_rows(const reams_context *ctx, const reams_problem *p, problem_system *s) {
    block_jacobian *j = &s->j;
    int64_t arguments = 0, blocks = 0;
    for (const residual_group *g = p->groups; g; g = g->next)
        arguments += g->argument_count, blocks += g->count;
    HOLD_ON_HOST(ctx, &s->held, j->strips, arguments);
    for (const residual_group *g = p->groups; g; j->rows += g->count * g->rows, g = g->next)
        for (const argument *a = g->arguments; a < g->arguments + g->argument_count; a++)
            if (is_free(a)) j->strips[j->strip_count++] = strip_for(j, g, a);
    if (j->rows + j->cols > INT32_MAX) return refuse("a problem may have 2^31 - 1 residuals and unknowns");
    TRY(hold_vector(ctx, &s->held, p->dtype, blocks, &s->costs));
    TRY(hold_vector(ctx, &s->held, p->dtype, j->rows, &s->residuals));
    return lay_out_jacobian(ctx, &s->held, j);
}

/* Tells each group where its results go. */
static void bind_groups(const reams_problem *p, const problem_system *s) {
    const strip *next = s->j.strips;
    int64_t block = 0, row = 0;
    for (residual_group *g = p->groups; g; block += g->count, row += g->count * g->rows, g = g->next) {
        g->costs = part_of(&s->costs, block, 1, &g->count);
        g->residuals = part_of(&s->residuals, row, 2, (int64_t[]){g->count, g->rows});
        for (argument *a = g->arguments; a < g->arguments + g->argument_count; a++)
            if (is_free(a)) a->strip = next++;
    }
}

/* ---- The whole ---- */

static reams_status build_system(const reams_context *ctx, reams_problem *p, reams_linear_solver wanted) {
    problem_system *s = p->system = host_zeros(sizeof *s);
    bool eliminates = false;
    if (!s) return REAMS_ERROR_MEMORY;
    s->j.dtype = p->dtype;
    s->solver.held = &s->held, s->solver.sweeper = &s->sweeper, s->solver.wanted = wanted;
    TRY(lay_out_columns(ctx, p, s, &eliminates));
    TRY(lay_out_rows(ctx, p, s));
    bind_groups(p, s);
    view *const vectors[] = {&s->descent, &s->squares,      &s->weights, &s->damping,    &s->step,
                             &s->taken,   &s->held_columns, &s->sizes,   &s->first_sizes};
    for (int k = 0; k < COUNT_OF(vectors); k++)
        TRY(hold_vector(ctx, &s->held, p->dtype, s->j.cols, vectors[k]));
    TRY(fill_view(ctx, &s->held_columns, 0));
    TRY(fill_view(ctx, &s->squares, 0));
    for (const reams_variables *v = p->variables; v; v = v->next)
        s->has_bounds |= v->has_bounds && !v->is_constant;
    TRY(open_sweeper(ctx, &s->held, &s->sweeper));
    return open_normal_solver(ctx, &s->j, eliminates, &s->solver);
}

reams_status open_system(const reams_context *ctx, reams_problem *p, reams_linear_solver wanted) {
    if (!p->system || p->system->solver.wanted != wanted) {
        forget_system(p);
        const reams_status status = build_system(ctx, p, wanted);
        if (status != REAMS_OK) return forget_system(p), status;
    }
    restart_normal_solver(&p->system->solver);
    return reset_sweeper(ctx, &p->system->sweeper);
}

reams_status sum_image(const reams_context *ctx, const problem_system *s, const view *x) {
    const view *image = image_of(s);
    TRY(multiply_blocks(ctx, &s->j, &(block_product){s->j.bands, image, NULL, 1, x}));
    return sum_products(ctx, s, TOTAL_IMAGE, image, image, NULL);
}
