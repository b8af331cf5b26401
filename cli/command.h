/* The `reams` command. It knows operations only through the library's table. */
#pragma once
#include <reams/problem_files.h>

#include <stdbool.h>
#include <stddef.h>

enum { EXIT_ERROR = 1, EXIT_USAGE = 2, EXIT_MATRICES_FAILED = 3 };

/* ---- arguments.c ---- */

typedef struct command {
    enum { COMPUTE, INFO, WARM } verb;
    const reams_operation *operation; /* NULL for `reams info`, and to warm them all */
    const char *inputs[REAMS_MAX_INPUTS], *folder, *device;
    const char *types, *orders; /* to warm */
    reams_argument arguments[REAMS_MAX_PARAMETERS];
    int input_count, argument_count;
    int64_t chunk_bytes;
    reams_context_options options;
    bool verbose;
} command;

/* Returns true if there is work to do, and otherwise sets the exit code. */
bool parse_command(int argc, char **argv, command *c, int *exit_code);

/* ---- settings.c ---- */

/* A number for each of the operation's parameters: its default unless it was given, and for a choice its
 * index. It returns an exit code. */
int read_settings(const command *c, double *settings);

/* In the library's options, 0 is the default and a negative number is 0. */
double library_limit(double setting);

/* ---- help.c ---- */

void print_help(const command *c);

/* A parameter's name as an option spells it, with dashes for underscores. */
typedef struct option_name {
    char text[64];
} option_name;

option_name option_for(const reams_parameter *parameter);

/* ---- terminal.c ---- */

/* Prints "reams: ..." on standard error, and returns `exit_code`. */
int complain(int exit_code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* With the library's last message; for a file, without the name of the function that read or wrote it. */
int report_error(void);
int report_file_error(void);

/* The same after a call whose arguments came from the command line, so that a broken rule is bad usage. */
int report_refusal(reams_status status);

/* On a terminal, a line of standard error that is redrawn at most ten times a second, until it is cleared. */
bool has_status_line(void);
void show_status(const char *format, ...) __attribute__((format(printf, 1, 2)));
void show_progress(int64_t done, int64_t total);
void clear_status(void);

/* Prints nothing more, since the command is about to die of a signal. */
void fall_silent(void);

/* ---- results.c ---- */

/* The operation's results go to FOLDER/<its name>.npy, in chunks: all of them, or none if they are discarded
 * before they are finished. Without a folder these do nothing. They return an exit code. */
int open_results(const command *c, const reams_form *forms);
int write_results(const reams_context *ctx, reams_tensor *const *chunks);
int finish_results(void);
void discard_results(void);

/* Likewise for the one result of `reams optimize`, which is FOLDER/<the input's name>. */
int open_problem_result(const command *c);
int save_problem_result(const reams_context *ctx, const reams_problem_file *file,
                        const reams_tensor *const *values);
const char *problem_result_path(void);

/* Discards them from another thread, after which all of the above block for good. */
void abandon_results(void);

/* Its name and form, and its values if they are few and given. */
enum { FEW_VALUES = 64 };
void print_result(const reams_context *ctx, const command *c, const char *name, const reams_form *form,
                  const reams_tensor *values);

/* ---- interrupt.c ---- */

/* Between these, Ctrl-C and its kin cancel the context's work, remove unfinished results and end the command.
 */
void watch_for_interrupts(reams_context *ctx);
void stop_watching(void);

/* ---- The verbs, which return an exit code ---- */

int compute(const reams_context *ctx, const command *c);
int warm(const reams_context *ctx, const command *c);

/* `reams lstsq` with a Matrix Market file, which is not in the table. */
extern const reams_operation sparse_lstsq;
bool asks_for_sparse_lstsq(char **words);
int solve_sparse(const reams_context *ctx, const command *c);

/* Nor is `reams optimize`. */
extern const reams_operation optimize_file;
int optimize(const reams_context *ctx, const command *c);

static inline bool works_in_chunks(const reams_operation *op) {
    return op != &sparse_lstsq && op != &optimize_file;
}
