/* The command line and its help. */
#include "command.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int complain(int exit_code, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fflush(stdout);
    fputs("reams: ", stderr);
    vfprintf(stderr, format, values);
    fputs(exit_code == EXIT_USAGE ? " (see reams --help)\n" : "\n", stderr);
    va_end(values);
    return exit_code;
}

static const char OPTIONS[] =
    "  -o, --output DIR   write each result to DIR/<its name>.npy; without it, only print\n"
    "  --device NAME      auto (the default), cpu, cuda or cuda:N\n"
    "  --threads N        CPU threads\n"
    "  --provider NAME    prefer this provider, such as lapack or cusolver\n"
    "  -v, --verbose      print what took time\n";

static void print_help(void) {
    printf("usage: reams OPERATION INPUT... [-o DIR] [options]\n"
           "       reams lstsq A.mtx b.mtx [-o DIR] [options]\n"
           "       reams OPERATION --help\n"
           "       reams info\n\n"
           "Inputs are .npy files; matrices are their last two axes.\n\noperations:\n");
    for (int32_t i = 0; reams_operation_at(i); i++)
        printf("  %-18s %s\n", reams_operation_at(i)->name, reams_operation_at(i)->summary);
    printf("\noptions:\n%s", OPTIONS);
}

static void print_operation_help(const reams_operation *op) {
    printf("usage: reams %s", op->name);
    for (int k = 0; k < op->input_count; k++)
        printf(op == &sparse_lstsq ? " %s.mtx" : " %s.npy", op->inputs[k]);
    printf("%s [-o DIR] [options]\n\nComputes %s.\nResults:", op->variadic ? "..." : "", op->summary);
    for (int k = 0; k < op->output_count; k++) printf(" %s.npy", op->outputs[k]);
    printf("\n\noptions:\n");
    for (const reams_parameter *p = op->parameters; p < op->parameters + op->parameter_count; p++) {
        printf("  --%-16s %s", p->name, p->summary);
        for (int i = 0; p->kind == REAMS_CHOICE && p->choices[i]; i++)
            printf(i ? ", %s" : ": %s (the default)", p->choices[i]);
        printf("\n");
    }
    printf("%s", OPTIONS);
}

static int read_parameter(command *c, const reams_parameter *parameter, const char *value) {
    reams_argument argument = {parameter->name, value, 0};
    if (parameter->kind == REAMS_NUMBER) {
        char *end = NULL;
        argument.text = NULL, argument.number = strtod(value, &end);
        if (end == value || *end)
            return complain(EXIT_USAGE, "--%s must be a number, got \"%s\"", parameter->name, value);
    }
    int at = 0;
    while (at < c->argument_count && c->arguments[at].name != parameter->name) at++;
    c->arguments[at] = argument;
    if (at == c->argument_count) c->argument_count++;
    return 0;
}

static int read_threads(command *c, const char *value) {
    char *end = NULL;
    long threads = strtol(value, &end, 10);
    if (*end || threads < 1 || threads > 4096)
        return complain(EXIT_USAGE, "--threads must be from 1 to 4096, got \"%s\"", value);
    c->options.threads = (int32_t)threads;
    return 0;
}

static int read_option(command *c, const char *option, const char *value) {
    const reams_parameter *parameter = NULL;
    for (int i = 0; c->operation && i < c->operation->parameter_count; i++)
        if (option[1] == '-' && !strcmp(option + 2, c->operation->parameters[i].name))
            parameter = &c->operation->parameters[i];
    const char **text = !strcmp(option, "-o") || !strcmp(option, "--output") ? &c->folder
                        : !strcmp(option, "--device")                        ? &c->device
                        : !strcmp(option, "--provider")                      ? &c->options.provider
                                                                             : NULL;
    if (!parameter && !text && strcmp(option, "--threads"))
        return complain(EXIT_USAGE, "unknown option %s", option);
    if (!value || !value[0]) return complain(EXIT_USAGE, "%s needs a value", option);
    if (!text) return parameter ? read_parameter(c, parameter, value) : read_threads(c, value);
    *text = value;
    return 0;
}

static int read_words(char **words, command *c) {
    for (char *word = NULL; (word = *words); words++) {
        if (!strcmp(word, "-v") || !strcmp(word, "--verbose")) {
            c->verbose = true;
        } else if (word[0] == '-' && word[1]) {
            char *equals = strchr(word, '=');
            if (equals) *equals = 0;
            int code = read_option(c, word, equals ? equals + 1 : *++words);
            if (code) return code;
        } else if (c->operation && c->input_count < REAMS_MAX_INPUTS) {
            c->inputs[c->input_count++] = word;
        } else {
            return complain(EXIT_USAGE, "unexpected argument \"%s\"", word);
        }
    }
    const reams_operation *op = c->operation;
    if (op && (c->input_count < op->input_count || (c->input_count > op->input_count && !op->variadic)))
        return complain(EXIT_USAGE, "%s takes %d input file%s, got %d", op->name, op->input_count,
                        op->input_count == 1 ? "" : "s", c->input_count);
    return 0;
}

static bool has_word(char **words, const char *word) {
    while (*words && strcmp(*words, word)) words++;
    return *words;
}

bool parse_command(int argc, char **argv, command *c, int *exit_code) {
    *c = (command){.operation = argc > 1 ? reams_find_operation(argv[1]) : NULL,
                   .options.size = sizeof c->options};
    if (argc > 1 && asks_for_sparse_lstsq(argv + 1)) c->operation = &sparse_lstsq;
    *exit_code = argc < 2 ? EXIT_USAGE : 0;
    if (argc < 2 || has_word(argv, "--help") || has_word(argv, "-h")) {
        c->operation ? print_operation_help(c->operation) : print_help();
    } else if (!strcmp(argv[1], "--version")) {
        printf("reams %s\n", reams_version());
    } else if (!c->operation && strcmp(argv[1], "info")) {
        *exit_code = complain(EXIT_USAGE, "there is no operation \"%s\"", argv[1]);
    } else {
        *exit_code = read_words(argv + 2, c);
        return *exit_code == 0;
    }
    return false;
}
