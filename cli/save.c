/* Results are written as drafts and renamed once all are whole, so that a full disk leaves the folder as it
 * was. */
#include "command.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* mkdir -p. `made` is the length of the first folder that was new, or 0. */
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

int save_results(const reams_context *ctx, const command *c, reams_tensor *const *results) {
    enum { NAME_ROOM = 64 };
    char folder[PATH_MAX], paths[REAMS_MAX_OUTPUTS][PATH_MAX + NAME_ROOM],
        drafts[REAMS_MAX_OUTPUTS][PATH_MAX + NAME_ROOM];
    if (snprintf(folder, sizeof folder, "%s", c->folder) >= PATH_MAX)
        return complain(EXIT_ERROR, "the folder's name is too long");
    size_t made = 0;
    int code = make_folder(folder, &made), count = 0;
    for (; !code && count < c->operation->output_count; count++) {
        const char *name = c->operation->outputs[count];
        struct stat old;
        snprintf(paths[count], sizeof paths[count], "%s/%s.npy", folder, name);
        snprintf(drafts[count], sizeof drafts[count], "%s/%s.npy.%d", folder, name, (int)getpid());
        if (stat(paths[count], &old) == 0 && !S_ISREG(old.st_mode))
            code = complain(EXIT_ERROR, "cannot replace %s: it is not a regular file", paths[count]);
        else if (reams_save(ctx, results[count], drafts[count]) != REAMS_OK)
            code = complain(EXIT_ERROR, "%s", reams_last_error());
    }
    for (int k = 0; k < count; k++) {
        if (!code && rename(drafts[k], paths[k]))
            code = complain(EXIT_ERROR, "cannot write %s: %s", paths[k], strerror(errno));
        if (code) unlink(drafts[k]);
    }
    if (code) unmake_folder(folder, made);
    return code;
}
