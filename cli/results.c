/* Results are put in place only once all are whole, so that a full disk or Ctrl-C leaves the folder as it
 * was. */
#include "command.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    pthread_mutex_t lock;
    char folder[PATH_MAX], problem_path[2 * PATH_MAX];
    size_t made; /* the length of the first folder that was new, or 0 */
    reams_writer *writers[REAMS_MAX_OUTPUTS];
    int count;
} results = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* mkdir -p */
static int make_folder(char *path, size_t *made) {
    for (size_t end = 1, length = strlen(path); end <= length; end++) {
        char kept = path[end];
        if (kept != '/' && kept) continue;
        path[end] = 0;
        int error = mkdir(path, 0777) ? errno : 0;
        path[end] = kept;
        if (!error && !*made) *made = end;
        if (error && error != EEXIST)
            return complain(EXIT_ERROR, "cannot create %s: %s", path, strerror(error));
    }
    return 0;
}

static void unmake_folder(char *path, size_t made) {
    for (size_t end = strlen(path); made && end >= made; end--)
        if (path[end] == '/' || !path[end]) path[end] = 0, rmdir(path);
}

/* The input that is this file, by whatever name or link, or NULL. */
static const char *as_input(const command *c, const struct stat *file) {
    struct stat input;
    for (int k = 0; k < c->input_count; k++)
        if (stat(c->inputs[k], &input) == 0 && input.st_dev == file->st_dev && input.st_ino == file->st_ino)
            return c->inputs[k];
    return NULL;
}

static int check_target(const command *c, const char *path) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return complain(EXIT_ERROR, "cannot replace %s: it is not a regular file", path);
    const char *input = exists ? as_input(c, &old) : NULL;
    if (input)
        return complain(EXIT_ERROR, "the result %s would replace the input %s; give -o another folder", path,
                        input);
    return 0;
}

static int add_writer(const command *c, const char *name, const reams_form *form) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.npy", results.folder, name);
    if (check_target(c, path)) return EXIT_ERROR;
    if (reams_writer_new(path, form->dtype, form->ndim, form->shape, &results.writers[results.count]))
        return report_file_error();
    results.count++;
    return 0;
}

static int open_folder(const char *folder) {
    if (strlen(folder) >= PATH_MAX) return complain(EXIT_ERROR, "the folder's name is too long");
    pthread_mutex_lock(&results.lock);
    snprintf(results.folder, sizeof results.folder, "%s", folder);
    int code = make_folder(results.folder, &results.made);
    pthread_mutex_unlock(&results.lock);
    return code;
}

int open_results(const command *c, const reams_form *forms) {
    if (!c->folder) return 0;
    int code = open_folder(c->folder);
    pthread_mutex_lock(&results.lock);
    for (int k = 0; !code && k < c->operation->output_count; k++)
        code = add_writer(c, c->operation->outputs[k], &forms[k]);
    pthread_mutex_unlock(&results.lock);
    return code;
}

int write_results(const reams_context *ctx, reams_tensor *const *chunks) {
    int code = reams_synchronize(ctx) ? report_error() : 0; /* not under the lock: it cannot be cancelled */
    pthread_mutex_lock(&results.lock);
    for (int k = 0; !code && k < results.count; k++)
        if (reams_writer_write(ctx, results.writers[k], chunks[k])) code = report_file_error();
    pthread_mutex_unlock(&results.lock);
    return code;
}

int finish_results(void) {
    int code = 0;
    pthread_mutex_lock(&results.lock);
    for (int k = 0; !code && k < results.count; k++)
        if (reams_writer_finish(results.writers[k])) code = report_file_error();
    if (!code) results.made = 0;
    pthread_mutex_unlock(&results.lock);
    return code;
}

/* A solve may take long, so what would keep its result from being written is looked for first. */
int open_problem_result(const command *c) {
    if (!c->folder) return 0;
    if (open_folder(c->folder)) return EXIT_ERROR;
    const char *slash = strrchr(c->inputs[0], '/'), *path = results.problem_path;
    snprintf(results.problem_path, sizeof results.problem_path, "%s/%s", c->folder,
             slash ? slash + 1 : c->inputs[0]);
    if (check_target(c, path)) return EXIT_ERROR;
    if (access(c->folder, W_OK | X_OK) == 0 && (access(path, W_OK) == 0 || errno == ENOENT)) return 0;
    return complain(EXIT_ERROR, "%s: cannot write it: %s", path, strerror(errno));
}

int save_problem_result(const reams_context *ctx, const reams_problem_file *file,
                        const reams_tensor *const *values) {
    pthread_mutex_lock(&results.lock);
    const int code =
        reams_save_problem_file(ctx, file, values, results.problem_path) ? report_file_error() : 0;
    if (!code) results.made = 0;
    pthread_mutex_unlock(&results.lock);
    return code;
}

const char *problem_result_path(void) { return results.problem_path; }

void abandon_results(void) {
    pthread_mutex_lock(&results.lock);
    while (results.count) reams_writer_release(results.writers[--results.count]);
    unmake_folder(results.folder, results.made);
    results.made = 0;
}

void discard_results(void) {
    abandon_results();
    pthread_mutex_unlock(&results.lock);
}

void print_result(const reams_context *ctx, const command *c, const char *name, const reams_form *form,
                  const reams_tensor *values) {
    printf("%s: %s (", name, reams_dtype_name(form->dtype));
    for (int32_t i = 0; i < form->ndim; i++) printf("%s%" PRId64, i ? ", " : "", form->shape[i]);
    printf(form->ndim == 1 ? ",)" : ")");
    if (c->folder) printf(" in %s/%s.npy", c->folder, name);
    printf("\n");
    char text[FEW_VALUES * 96];
    if (values && reams_size(values) <= FEW_VALUES &&
        reams_format(ctx, values, text, sizeof text, NULL) == REAMS_OK)
        printf("%s\n", text);
}
