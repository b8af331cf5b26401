#include "graph/arguments.h"

#include <stdio.h>
#include <string.h>

#define EACH_PARAMETER(p, op)                                                                                \
    for (const parameter *p = (op)->parameters; p < (op)->parameters + (op)->about.parameter_count; p++)

reams_status check_input_count(const operation *op, int count) {
    const int least = op->about.input_count, most = op->about.variadic ? REAMS_MAX_INPUTS : least;
    if (count >= least && count <= most) return REAMS_OK;
    const int bound = count > most ? most : least;
    return refuse("it takes %s%d input%s, got %d",
                  least == most  ? ""
                  : count > most ? "at most "
                                 : "at least ",
                  bound, bound == 1 ? "" : "s", count);
}

/* For a choice, the number is its index. */
static void set(const parameter *p, double number, const char *text, any_options *options) {
    char *field = options->bytes + p->offset;
    if (p->about.kind == REAMS_CHOICE) memcpy(field, &(int){(int)number}, sizeof(int));
    if (p->about.kind == REAMS_NUMBER) memcpy(field, &number, sizeof number);
    if (p->about.kind == REAMS_TEXT) memcpy(field, (const void *)&text, sizeof text);
}

static reams_status read_choice(const parameter *p, const char *text, any_options *options) {
    const char *const *choices = p->about.choices;
    for (int i = 0; text && choices[i]; i++)
        if (!strcmp(text, choices[i])) return set(p, i, NULL, options), REAMS_OK;
    char list[256] = "";
    for (int i = 0, used = 0; choices[i]; i++)
        used += snprintf(list + used, sizeof list - (size_t)used, "%s%s", i ? ", " : "", choices[i]);
    return refuse("%s must be one of %s, got \"%s\"", p->about.name, list, text ? text : "a number");
}

static reams_status read_argument(const operation *op, const reams_argument *argument, any_options *options) {
    EACH_PARAMETER(p, op) {
        if (!argument->name || strcmp(p->about.name, argument->name)) continue;
        if (p->about.kind == REAMS_CHOICE) return read_choice(p, argument->text, options);
        if ((p->about.kind == REAMS_TEXT) != (argument->text != NULL))
            return refuse("%s must be %s", p->about.name, argument->text ? "a number" : "text");
        set(p, argument->number, argument->text, options);
        return REAMS_OK;
    }
    return refuse("it has no parameter \"%s\"", argument->name ? argument->name : "");
}

static bool is_given(const parameter *p, const reams_argument *given, int32_t count) {
    for (int i = 0; i < count; i++)
        if (!strcmp(given[i].name, p->about.name)) return true;
    return false;
}

reams_status read_arguments(const operation *op, const reams_argument *given, int32_t count,
                            any_options *options) {
    *options = (any_options){{0}};
    EACH_PARAMETER(p, op) set(p, p->about.default_number, NULL, options);
    for (int i = 0; i < count; i++) TRY(read_argument(op, &given[i], options));
    EACH_PARAMETER(p, op)
        if (p->about.required && !is_given(p, given, count))
            return refuse("it needs %s, %s", p->about.name, p->about.summary);
    return REAMS_OK;
}

reams_status check_choices(const operation *op, const void *options) {
    EACH_PARAMETER(p, op) {
        if (p->about.kind != REAMS_CHOICE) continue;
        const char *const *choices = p->about.choices;
        int chosen = 0, count = 0;
        memcpy(&chosen, (const char *)options + p->offset, sizeof chosen);
        while (choices[count]) count++;
        if (chosen < 0 || chosen >= count)
            return refuse("%s must be from 0 (%s) to %d (%s), got %d", p->about.name, choices[0], count - 1,
                          choices[count - 1], chosen);
    }
    return REAMS_OK;
}
