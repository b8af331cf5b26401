/* The options of the iterative solvers, which are not in the library's table and so are checked here. */
#include "command.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static int read_choice(const reams_parameter *p, const char *text, double *setting) {
    char known[128] = "";
    for (int i = 0; p->choices[i]; i++) {
        if (!strcmp(text, p->choices[i])) return *setting = i, 0;
        const char *joint = i == 0 ? "" : p->choices[i + 1] ? ", " : " or ";
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", joint, p->choices[i]);
    }
    return complain(EXIT_USAGE, "%s must be %s, got \"%s\"", option_for(p).text, known, text);
}

static int read_number(const reams_parameter *p, double number, double *setting) {
    if (!(number >= 0))
        return complain(EXIT_USAGE, "%s must be 0 or more, got %g", option_for(p).text, number);
    if (!strcmp(p->name, "maxiter") && (number >= 0x1p63 || number != floor(number)))
        return complain(EXIT_USAGE, "--maxiter must be a whole number below 2^63, got %g", number);
    return *setting = number, 0;
}

int read_settings(const command *c, double *settings) {
    for (int k = 0; k < c->operation->parameter_count; k++) {
        const reams_parameter *p = &c->operation->parameters[k];
        settings[k] = p->default_number;
        for (const reams_argument *a = c->arguments; a < c->arguments + c->argument_count; a++)
            if (a->name == p->name &&
                (a->text ? read_choice(p, a->text, &settings[k]) : read_number(p, a->number, &settings[k])))
                return EXIT_USAGE;
    }
    return 0;
}

double library_limit(double setting) { return isnan(setting) ? 0 : setting == 0 ? -1 : setting; }
