/* The table of operations, and calls by name. */
#include "ops/operation.h"

#include <stdio.h>
#include <string.h>

static const operation *const table[] = {
    &eigh_operation, &eigvalsh_operation, &eig_operation, &eigvals_operation, &svd_operation,
    &svdvals_operation, &lstsq_operation, &pinv_operation, &matrix_rank_operation, &cond_operation,
    &polar_operation, &nearest_rotation_operation, &matrix_function_operation,
    /* Solves and factorisations */
    &solve_operation, &inv_operation, &det_operation, &slogdet_operation, &lu_factor_operation,
    &lu_solve_operation, &cholesky_operation, &cholesky_solve_operation, &solve_triangular_operation,
    &qr_operation,
    /* Products */
    &matmul_operation, &addmm_operation, &vecdot_operation, &einsum_operation,
    /* Sums and norms */
    &sum_operation, &vector_norm_operation, &matrix_norm_operation,
    /* Elements */
    &add_operation, &subtract_operation, &multiply_operation, &divide_operation, &scale_operation,
    &conjugate_operation, &where_operation, &copy_operation, &cast_operation};

const char *const no_or_yes[] = {"no", "yes", NULL};
const char *const lower_or_upper[] = {"lower", "upper", NULL};

const reams_operation *reams_operation_at(int32_t index) {
    return index >= 0 && index < COUNT_OF(table) ? &table[index]->about : NULL;
}

const reams_operation *reams_find_operation(const char *name) {
    /* A binding calls what it has just looked up, so the search starts where the last one ended. */
    static atomic_int latest;
    for (int step = 0, i = latest; name && step < COUNT_OF(table); step++, i = (i + 1) % COUNT_OF(table)) {
        if (table[i]->about.name[0] != name[0] || strcmp(table[i]->about.name, name)) continue;
        atomic_store_explicit(&latest, i, memory_order_relaxed);
        return &table[i]->about;
    }
    return NULL;
}

static reams_status read_choice(const reams_parameter *parameter, const char *text, double *value) {
    char choices[256] = "";
    for (int i = 0; parameter->choices[i]; i++) {
        *value = i;
        if (text && !strcmp(text, parameter->choices[i])) return REAMS_OK;
    }
    for (int i = 0, used = 0; parameter->choices[i]; i++)
        used += snprintf(choices + used, sizeof choices - (size_t)used, "%s%s", i ? ", " : "",
                         parameter->choices[i]);
    return refuse("%s must be one of %s, got \"%s\"", parameter->name, choices, text ? text : "a number");
}

static reams_status read_argument(call *c, const reams_argument *argument) {
    for (int i = 0; argument->name && i < c->op->about.parameter_count; i++) {
        const reams_parameter *parameter = &c->op->about.parameters[i];
        if (strcmp(parameter->name, argument->name)) continue;
        if (parameter->kind == REAMS_CHOICE) return read_choice(parameter, argument->text, &c->parameter[i]);
        if ((parameter->kind == REAMS_TEXT) != (argument->text != NULL))
            return refuse("%s must be %s", parameter->name, argument->text ? "a number" : "text");
        if (argument->text) c->text = argument->text;
        c->parameter[i] = argument->number;
        return REAMS_OK;
    }
    return refuse("it has no parameter \"%s\"", argument->name ? argument->name : "");
}

static bool is_given(const reams_parameter *parameter, const reams_argument *given, int32_t count) {
    for (int i = 0; i < count; i++)
        if (!strcmp(given[i].name, parameter->name)) return true;
    return false;
}

const operation *find_row(const char *name) {
    const reams_operation *about = reams_find_operation(name);
    if (!about) set_message("there is no operation \"%s\"", name);
    return (const operation *)about;
}

reams_status read_arguments(call *c, const reams_argument *given, int32_t count) {
    const reams_operation *about = &c->op->about;
    int most = about->variadic ? REAMS_MAX_INPUTS : about->input_count;
    int bound = c->input_count > most ? most : about->input_count;
    if (c->input_count < about->input_count || c->input_count > most)
        return refuse("it takes %s%d input%s, got %d",
                      !about->variadic ? ""
                      : bound == most  ? "at most "
                                       : "at least ",
                      bound, bound == 1 ? "" : "s", c->input_count);
    for (int i = 0; i < about->parameter_count; i++) c->parameter[i] = about->parameters[i].default_number;
    for (int i = 0; i < count; i++) TRY(read_argument(c, &given[i]));
    for (const reams_parameter *p = about->parameters; p < about->parameters + about->parameter_count; p++)
        if (p->required && !is_given(p, given, count)) return refuse("it needs %s, %s", p->name, p->summary);
    return REAMS_OK;
}

static reams_status read_request(const reams_request *request, call *c) {
    REQUIRE("call", request);
    REQUIRE("call", request->operation);
    c->op = find_row(request->operation), c->input_count = request->input_count;
    if (!c->op) return REAMS_ERROR_ARGUMENT;
    const char *name = c->op->about.name;
    if (request->argument_count > 0) REQUIRE(name, request->arguments);
    TRY(blame(name, read_arguments(c, request->arguments, request->argument_count)));
    REQUIRE(name, request->inputs);
    for (int k = 0; k < c->input_count; k++) {
        if (!request->inputs[k]) return null_handle(name);
        c->input[k] = &request->inputs[k]->view;
    }
    return REAMS_OK;
}

reams_status reams_infer(const reams_request *request, reams_form *outputs, reams_form *info) {
    call c = {0};
    TRY(read_request(request, &c));
    REQUIRE("infer", outputs);
    TRY(blame(c.op->about.name, c.op->infer(&c)));
    memcpy(outputs, c.result, (size_t)c.op->about.output_count * sizeof *outputs);
    if (info) *info = c.batch, info->dtype = REAMS_INT32;
    return REAMS_OK;
}

reams_status reams_infer_batch(const reams_request *request, int32_t *input_axes, int32_t *output_axes) {
    call c = {0};
    TRY(read_request(request, &c));
    REQUIRE("infer_batch", input_axes);
    REQUIRE("infer_batch", output_axes);
    TRY(blame(c.op->about.name, c.op->infer(&c)));
    *output_axes = c.batch.ndim;
    for (int k = 0; k < c.input_count; k++)
        input_axes[k] = (int32_t)smaller(larger(c.input[k]->form.ndim - c.input_rank[k], 0), c.batch.ndim);
    return REAMS_OK;
}

reams_status reams_call(const reams_context *ctx, const reams_request *request, reams_tensor **const *outputs,
                        reams_tensor **info) {
    call c = {0};
    if (!ctx) return null_handle("call");
    TRY(read_request(request, &c));
    REQUIRE("call", outputs);
    return run_call(ctx, &c, outputs, info);
}

reams_status reams_compile(const reams_context *ctx, const reams_request *request) {
    call c = {0};
    if (!ctx) return null_handle("compile");
    TRY(read_request(request, &c));
    reams_context rehearsal = *ctx;
    rehearsal.compile_only = true;
    reams_tensor *never_made[MOST_OUTPUTS] = {0}, **outputs[MOST_OUTPUTS];
    for (int k = 0; k < MOST_OUTPUTS; k++) outputs[k] = &never_made[k];
    return run_call(&rehearsal, &c, outputs, NULL);
}
