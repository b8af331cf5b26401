/* Every operation enrols here when the library loads, and its signature is read. */
#include "graph/operation.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

const char *const no_or_yes[] = {"no", "yes", NULL};
const char *const lower_or_upper[] = {"lower", "upper", NULL};

static operation *first;
static const operation *first_with_initial[UCHAR_MAX + 1];

/* ---- Signatures ---- */

static bool skip(const char **text, const char *word) {
    *text += strspn(*text, " ");
    bool is_there = !strncmp(*text, word, strlen(word));
    if (is_there) *text += strlen(word);
    return is_there;
}

static operand_rule read_operand(const char **text) {
    static const char *const types[] = {[REAL_TYPE] = ":real",
                                        [INT32_TYPE] = ":int32",
                                        [INT64_TYPE] = ":int64",
                                        [INDEX_TYPE] = ":index",
                                        [ANY_TYPE] = ":any"};
    operand_rule rule = {.updates = NOT_UPDATED};
    *text += strspn(*text, " ");
    size_t length = strcspn(*text, "?:(, ");
    snprintf(rule.name, sizeof rule.name, "%.*s", (int)length, *text);
    *text += length;
    rule.may_be_absent = skip(text, "?");
    for (operand_type type = REAL_TYPE; type <= ANY_TYPE; type++)
        if (skip(text, types[type])) rule.type = type;
    if (!skip(text, "(")) {
        rule.is_status = true, rule.type = INT32_TYPE;
    } else if (skip(text, "*)")) {
        rule.rank = ANY_RANK;
    } else {
        for (; !skip(text, ")"); rule.rank++, skip(text, ",")) {
            rule.axis[rule.rank] = *(*text)++;
            rule.is_optional_axis[rule.rank] = skip(text, "?");
        }
    }
    skip(text, ",");
    return rule;
}

static void read_signature(operation *op) {
    reams_operation *about = &op->about;
    const char *text = op->signature;
    while (!skip(&text, "->")) {
        about->variadic = skip(&text, "...");
        if (about->variadic) continue;
        const int k = about->input_count++;
        op->input[k] = read_operand(&text), about->inputs[k] = op->input[k].name;
        about->index_inputs |= (unsigned)(op->input[k].type >= INDEX_TYPE) << k;
        about->vector_inputs |= (unsigned)(op->input[k].rank == 1) << k;
    }
    while (*text) {
        operand_rule rule = read_operand(&text);
        for (int k = 0; k < about->input_count; k++)
            if (!strcmp(rule.name, op->input[k].name)) rule.updates = k;
        const int k = rule.is_status ? INFO : about->output_count++;
        op->output[k] = rule, about->has_info |= rule.is_status;
        if (!rule.is_status) about->outputs[k] = op->output[k].name;
    }
}

void enrol(operation *op, const char *name, operand_rule *rules) {
    op->input = rules, op->output = rules + MOST_NAMED_INPUTS;
    reams_operation *about = &op->about;
    *about =
        (reams_operation){name, op->summary, .takes_integers = op->takes_integers, .failure = op->failure};
    read_signature(op);
    about->derivatives = (op->backward || op->restate || op->expand) && op->output[0].type <= REAL_TYPE;
    for (const parameter *p = op->parameters; p < op->parameters + MOST_PARAMETERS && p->about.name; p++)
        about->parameters[about->parameter_count++] = p->about;
    op->is_unlisted |= !op->summary;
    operation **link = &first;
    while (*link && strcmp((*link)->about.name, name) < 0) link = &(*link)->next;
    op->next = *link, *link = op;
    const operation **start = &first_with_initial[(unsigned char)name[0]];
    if (!*start || *start == op->next) *start = op;
}

/* ---- Looking up ---- */

const operation *find_any_operation(const char *name) {
    const operation *op = first_with_initial[(unsigned char)name[0]];
    for (; op && op->about.name[0] == name[0]; op = op->next)
        if (op->about.name[1] == name[1] && !strcmp(op->about.name, name)) return op;
    return NULL;
}

const operation *find_operation(const char *name) {
    const operation *op = find_any_operation(name);
    return op && op->summary ? op : NULL;
}

const reams_operation *reams_find_operation(const char *name) {
    const operation *op = name ? find_operation(name) : NULL;
    return op && !op->is_unlisted ? &op->about : NULL;
}

const reams_operation *reams_operation_at(int32_t index) {
    for (const operation *op = first; op && index >= 0; op = op->next)
        if (!op->is_unlisted && index-- == 0) return &op->about;
    return NULL;
}
