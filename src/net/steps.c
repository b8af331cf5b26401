/* Making and releasing a net: all that can be checked without a tensor. */
#include "graph/arguments.h"
#include "net/net.h"
#include "ops/calls/call.h"

#include <stdlib.h>
#include <string.h>

reams_status blame_step(const reams_net *net, const net_step *step, reams_status status) {
    if (status == REAMS_OK) return status;
    const char *message = reams_last_error(), *name = step->op ? step->op->about.name : "";
    size_t length = strlen(name);
    if (length && (strncmp(message, name, length) || message[length] != ':')) blame(name, status);
    return fail(status, "step %d: %s", (int)(step - net->steps), reams_last_error());
}

/* The latest value with this name, or NULL. */
static net_value *find_value(reams_net *net, const char *name) {
    for (int32_t i = net->value_count - 1; i >= 0; i--)
        if (net->values[i].name && !strcmp(net->values[i].name, name)) return &net->values[i];
    return NULL;
}

/* Each write of a temporary makes a new value, which may have another shape than the last. */
static reams_status use_name(reams_net *net, const net_step *step, const char *name, bool writes,
                             net_value **out) {
    net_value *v = find_value(net, name);
    if (is_temporary(name) && !v && !writes)
        return refuse("no earlier step writes the temporary \"%s\"", name);
    if (!v || (writes && is_temporary(name))) {
        v = &net->values[net->value_count++];
        v->name = name;
        if (!is_temporary(name)) TRY(find_workspace_slot(net->workspace, name, &v->slot));
    }
    v->last_step = (int32_t)(step - net->steps), v->written |= writes;
    *out = v;
    return REAMS_OK;
}

static int32_t count_inputs(const reams_net_step *given) {
    int32_t count = 0;
    while (count < REAMS_MAX_INPUTS && given->inputs[count]) count++;
    return count;
}

static reams_status read_parameters(const reams_net_step *given, net_step *step) {
    int32_t count = 0;
    while (count < REAMS_MAX_PARAMETERS && given->arguments[count].name) count++;
    TRY(check_input_count(step->op, step->input_count));
    TRY(read_arguments(step->op, given->arguments, count, &step->options));
    const char **text = text_in(step->op, &step->options);
    if (!text) return REAMS_OK;
    size_t bytes = strlen(*text) + 1;
    step->text = host_zeros((int64_t)bytes);
    if (!step->text) return REAMS_ERROR_MEMORY;
    *text = memcpy(step->text, *text, bytes);
    return REAMS_OK;
}

static reams_status read_results(reams_net *net, const reams_net_step *given, net_step *step) {
    const reams_operation *about = &step->op->about;
    const char *names[RESULTS] = {[INFO] = given->info};
    memcpy((void *)names, (const void *)given->outputs, MOST_OUTPUTS * sizeof *names);
    if (given->info && !about->has_info) return refuse("it has no status, so it takes no `info`");
    for (int k = about->output_count; k < REAMS_MAX_OUTPUTS; k++)
        if (given->outputs[k])
            return refuse("it has %d output%s, got \"%s\" too", about->output_count,
                          about->output_count == 1 ? "" : "s", given->outputs[k]);
    int named = 0;
    for (int k = 0; k < RESULTS; k++) {
        if (!names[k]) continue;
        for (int earlier = 0; earlier < k; earlier++)
            if (names[earlier] && !strcmp(names[earlier], names[k]))
                return refuse("it writes \"%s\" twice", names[k]);
        TRY(use_name(net, step, names[k], true, &step->result[k]));
        named++;
    }
    step->reports_failure = about->has_info && !given->info;
    return named ? REAMS_OK : refuse("it names no output");
}

static reams_status read_step(reams_net *net, const reams_net_step *given, net_step *step) {
    if (!given->operation) return refuse("it names no operation");
    step->op = (strcmp(given->operation, "transpose") ? find_listed : find_operation)(given->operation);
    if (!step->op) return REAMS_ERROR_ARGUMENT;
    step->input_count = count_inputs(given);
    TRY(read_parameters(given, step));
    for (int k = 0; k < step->input_count; k++)
        TRY(use_name(net, step, given->inputs[k], false, &step->input[k]));
    return read_results(net, given, step);
}

static reams_status read_steps(reams_net *net, int32_t count, const reams_net_step *given) {
    if (count < 0) return refuse("the number of steps cannot be negative, got %d", count);
    int64_t most_values = 0;
    for (int32_t i = 0; i < count; i++) most_values += count_inputs(&given[i]) + RESULTS;
    net->steps = host_zeros(count * (int64_t)sizeof *net->steps);
    net->values = host_zeros(most_values * (int64_t)sizeof *net->values);
    if (!net->steps || !net->values) return REAMS_ERROR_MEMORY;
    net->step_count = count;
    for (int32_t i = 0; i < count; i++)
        TRY(blame_step(net, &net->steps[i], read_step(net, &given[i], &net->steps[i])));

    /* A transpose may be a view, whose source must then last as long as it does. */
    for (int32_t i = count - 1; i >= 0; i--) {
        net_value *source = net->steps[i].input[0], *result = net->steps[i].result[0];
        if (net->steps[i].op->view && !result->slot)
            source->last_step = (int32_t)larger(source->last_step, result->last_step);
    }
    return REAMS_OK;
}

reams_status reams_net_new(const reams_context *ctx, reams_workspace *workspace, int32_t step_count,
                           const reams_net_step *steps, reams_net **out) {
    if (!ctx || !workspace) return null_handle("net_new");
    REQUIRE("net_new", out);
    if (step_count) REQUIRE("net_new", steps);
    reams_net *net = host_zeros(sizeof *net);
    if (!net) return blame("net_new", REAMS_ERROR_MEMORY);
    net->device = device_retain(ctx->device);
    net->workspace = workspace, atomic_fetch_add(&workspace->references, 1);
    reams_status status = read_steps(net, step_count, steps);
    if (status == REAMS_OK)
        *out = net;
    else
        reams_net_release(net);
    return blame("net_new", status);
}

void reams_net_release(reams_net *net) {
    if (!net) return;
    release_net_plan(net);
    for (int32_t i = 0; i < net->step_count; i++) free(net->steps[i].text);
    reams_workspace_release(net->workspace);
    device_release(net->device);
    free(net->steps), free(net->values), free(net);
}
