/* The `reams` command. It knows operations only through the library's table. */
#pragma once
#include <reams.h>

#include <stdbool.h>

enum { EXIT_ERROR = 1, EXIT_USAGE = 2, EXIT_MATRICES_FAILED = 3 };

typedef struct command {
    const reams_operation *operation; /* NULL for `reams info` */
    const char *inputs[REAMS_MAX_INPUTS], *folder, *device;
    reams_argument arguments[REAMS_MAX_PARAMETERS];
    int input_count, argument_count;
    reams_context_options options;
    bool verbose;
} command;

/* Returns true if there is work to do, and otherwise sets the exit code. */
bool parse_command(int argc, char **argv, command *c, int *exit_code);

/* Prints "reams: ..." on standard error, and returns `exit_code`. */
int complain(int exit_code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* `reams lstsq` with a Matrix Market file, which is not in the table. */
extern const reams_operation sparse_lstsq;
bool asks_for_sparse_lstsq(char **words);
int solve_sparse(const reams_context *ctx, const command *c);

void print_result(const reams_context *ctx, const command *c, const char *name, const reams_tensor *result);

/* Writes every result to FOLDER/<its name>.npy, or none. Returns an exit code. */
int save_results(const reams_context *ctx, const command *c, reams_tensor *const *results);
