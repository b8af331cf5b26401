/* The command line. */
#include "command.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_CHUNK_BYTES = 256 << 20 };

static int read_parameter(command *c, const reams_parameter *parameter, const char *value) {
    reams_argument argument = {parameter->name, value, 0};
    if (parameter->kind == REAMS_NUMBER) {
        char *end = NULL;
        argument.text = NULL, argument.number = strtod(value, &end);
        if (end == value || *end)
            return complain(EXIT_USAGE, "%s must be a number, got \"%s\"", option_for(parameter).text, value);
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

static int read_chunk_size(command *c, const char *value) {
    static const char units[] = "KMGT";
    char *end = NULL;
    double bytes = strtod(value, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) bytes *= (double)(1LL << 10 * (unit - units + 1)), end++;
    if (*end || !(bytes >= 1 && bytes < 0x1p62))
        return complain(EXIT_USAGE, "--chunk-size must be a number of bytes such as 64M or 2G, got \"%s\"",
                        value);
    c->chunk_bytes = (int64_t)bytes;
    return 0;
}

static const char **text_option(command *c, const char *option) {
    if (!strcmp(option, "--device")) return &c->device;
    if (!strcmp(option, "--provider")) return &c->options.provider;
    if (c->verb == COMPUTE && (!strcmp(option, "-o") || !strcmp(option, "--output"))) return &c->folder;
    if (c->verb == WARM && !strcmp(option, "--dtypes")) return &c->types;
    return c->verb == WARM && !strcmp(option, "--orders") ? &c->orders : NULL;
}

static int read_option(command *c, const char *option, const char *value) {
    const reams_parameter *parameter = NULL;
    for (int i = 0; c->operation && i < c->operation->parameter_count; i++)
        if (!strcmp(option, option_for(&c->operation->parameters[i]).text))
            parameter = &c->operation->parameters[i];
    const char **text = text_option(c, option);
    bool is_size = c->verb == COMPUTE && works_in_chunks(c->operation) && !strcmp(option, "--chunk-size");
    if (!parameter && !text && !is_size && strcmp(option, "--threads"))
        return complain(EXIT_USAGE, "unknown option %s", option);
    if (!value || !value[0]) return complain(EXIT_USAGE, "%s needs a value", option);
    if (!text)
        return parameter ? read_parameter(c, parameter, value)
               : is_size ? read_chunk_size(c, value)
                         : read_threads(c, value);
    *text = value;
    return 0;
}

static int find_operation(command *c, const char *name) {
    c->operation = reams_find_operation(name);
    return c->operation ? 0 : complain(EXIT_USAGE, "there is no operation \"%s\"", name);
}

static int check_input_count(const command *c) {
    const reams_operation *op = c->operation;
    if (!op || (c->verb == WARM && !c->input_count)) return 0;
    if (c->input_count == op->input_count || (c->input_count > op->input_count && op->variadic)) return 0;
    return complain(EXIT_USAGE, "%s takes %s%d %s%s, got %d", op->name, op->variadic ? "at least " : "",
                    op->input_count, c->verb == WARM ? "shape" : "input file",
                    op->input_count == 1 ? "" : "s", c->input_count);
}

/* As opposed to a value such as -1 or -inf. */
static bool is_option(const char *word) {
    return word && (!strncmp(word, "--", 2) || !strcmp(word, "-o") || !strncmp(word, "-o=", 3) ||
                    !strcmp(word, "-v"));
}

static int read_words(char **words, command *c) {
    for (char *word = NULL; (word = *words); words++) {
        if (!strcmp(word, "-v") || !strcmp(word, "--verbose")) {
            c->verbose = true;
        } else if (word[0] == '-' && word[1]) {
            char *equals = strchr(word, '=');
            if (equals) *equals = 0;
            int code = read_option(c, word, equals ? equals + 1 : is_option(words[1]) ? NULL : *++words);
            if (code) return code;
        } else if (c->verb == WARM && !c->operation) {
            if (find_operation(c, word)) return EXIT_USAGE;
        } else if (c->operation && c->input_count < REAMS_MAX_INPUTS) {
            c->inputs[c->input_count++] = word;
        } else {
            return complain(EXIT_USAGE, "unexpected argument \"%s\"", word);
        }
    }
    return check_input_count(c);
}

static bool has_word(char **words, const char *word) {
    while (*words && strcmp(*words, word)) words++;
    return *words;
}

bool parse_command(int argc, char **argv, command *c, int *exit_code) {
    const char *first = argc > 1 ? argv[1] : "";
    *c = (command){.verb = !strcmp(first, "info")   ? INFO
                           : !strcmp(first, "warm") ? WARM
                                                    : COMPUTE,
                   .operation = reams_find_operation(first),
                   .chunk_bytes = DEFAULT_CHUNK_BYTES,
                   .options.size = sizeof c->options};
    if (argc > 1 && asks_for_sparse_lstsq(argv + 1)) c->operation = &sparse_lstsq;
    if (!strcmp(first, optimize_file.name)) c->operation = &optimize_file;
    *exit_code = argc < 2 ? EXIT_USAGE : 0;
    if (argc < 2 || has_word(argv, "--help") || has_word(argv, "-h")) {
        print_help(c);
    } else if (!strcmp(first, "--version")) {
        printf("reams %s\n", reams_version());
    } else if (first[0] == '-') {
        *exit_code = complain(EXIT_USAGE, "the operation comes before its options, got %s first", first);
    } else {
        *exit_code = c->verb == COMPUTE && !c->operation ? find_operation(c, first) : read_words(argv + 2, c);
        return *exit_code == 0;
    }
    return false;
}
