#include "cuda/libraries/search.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The loader reads $ORIGIN as the folder of this library, which a wheel puts in reams/lib. */
#ifdef IN_WHEEL
#define PACKAGES_BESIDE_US "$ORIGIN/../../nvidia"
#else
#define PACKAGES_BESIDE_US ""
#endif

typedef struct search {
    const library_files *files;
    library_trial *trial;
    void *argument;
    int newest, oldest;            /* the major versions of CUDA to try in each place */
    char fault[MESSAGE_BYTES / 2]; /* of the first copy that was there but would not do */
} search;

static const char *toolkit(void) {
    const char *named = secure_getenv("CUDA_HOME");
    return named && named[0] ? named : "/usr/local/cuda";
}

static void note_fault(search *s, const char *words) {
    if (!s->fault[0]) snprintf(s->fault, sizeof s->fault, "%s", words);
}

static bool try_file(search *s, const char *folder, int cuda, int flags) {
    const char *file = cuda == 13 ? s->files->of_cuda13 : s->files->of_cuda12;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%s", folder, file) >= PATH_MAX) return false;
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | flags);
    if (!handle) {
        const char *error = dlerror();
        bool is_absent = !error || (strstr(error, file) && strstr(error, strerror(ENOENT)));
        if (!is_absent) note_fault(s, error);
        return false;
    }
    if (s->trial(handle, s->argument) == REAMS_OK) return true;
    note_fault(s, reams_last_error());
    dlclose(handle);
    return false;
}

static bool try_loader(search *s, int flags) {
    for (int cuda = s->newest; cuda >= s->oldest; cuda--)
        if (try_file(s, "", cuda, flags)) return true;
    return false;
}

typedef enum layout { PLAIN, TOOLKIT, PACKAGES } layout;

static bool try_folder(search *s, const char *name, int length, layout kind) {
    for (int cuda = s->newest; cuda >= s->oldest; cuda--) {
        char folder[PATH_MAX];
        if (kind == PACKAGES)
            snprintf(folder, sizeof folder, "%.*s/%s/lib/", length, name,
                     cuda == 13 ? "cu13" : s->files->package);
        else
            snprintf(folder, sizeof folder, "%.*s/%s", length, name, kind == TOOLKIT ? "lib64/" : "");
        if (try_file(s, folder, cuda, 0)) return true;
    }
    return false;
}

static bool try_folders(search *s, const char *list, layout kind) {
    while (list && *list) {
        size_t length = strcspn(list, ":");
        if (length && try_folder(s, list, (int)length, kind)) return true;
        list += length + (list[length] == ':');
    }
    return false;
}

/* pip's copies go before the system's, since a PyTorch that is imported later must get its own: a process
 * holds only one library of each name. */
static bool try_everywhere(search *s, int newest, int oldest) {
    s->newest = newest, s->oldest = oldest;
    return try_loader(s, RTLD_NOLOAD) || try_folders(s, secure_getenv("LD_LIBRARY_PATH"), PLAIN) ||
           try_folders(s, PACKAGES_BESIDE_US, PACKAGES) ||
           try_folders(s, secure_getenv("REAMS_NVIDIA_PACKAGES"), PACKAGES) || try_loader(s, 0) ||
           try_folders(s, toolkit(), TOOLKIT);
}

static bool process_has_loaded(const char *name, int cuda) {
    char file[32];
    snprintf(file, sizeof file, "lib%s.so.%d", name, cuda);
    void *handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
    if (handle) dlclose(handle);
    return handle != NULL;
}

static reams_status report(const search *s, const char *title, const char *against_cuda13) {
    const char *remedy = against_cuda13 ? "install the extra reams[cuda12] with pip, or the CUDA 12 toolkit"
                                        : "install the extra reams[cuda] with pip, or the CUDA 13 toolkit";
    if (s->fault[0])
        return fail(REAMS_ERROR_UNAVAILABLE, "%s cannot be used: %s; %s", title, s->fault, remedy);
    if (against_cuda13)
        return fail(REAMS_ERROR_UNAVAILABLE, "%s is missing: found no %s, and %s; %s", title,
                    s->files->of_cuda12, against_cuda13, remedy);
    return fail(REAMS_ERROR_UNAVAILABLE, "%s is missing: found no %s or %s; %s", title, s->files->of_cuda13,
                s->files->of_cuda12, remedy);
}

reams_status search_for_library(const char *title, const library_files *files, const char *against_cuda13,
                                library_trial *trial, void *argument) {
    char earlier[MESSAGE_BYTES]; /* passing over a copy is no failure, and must not leave a message */
    snprintf(earlier, sizeof earlier, "%s", reams_last_error());
    search s = {files, trial, argument};
    const int newest = against_cuda13 ? 12 : 13;
    bool found = false;
    for (int cuda = newest; cuda >= 12 && !found; cuda--)
        if (process_has_loaded("cudart", cuda) || process_has_loaded("nvrtc", cuda))
            found = try_everywhere(&s, cuda, cuda);
    if (!found && !try_everywhere(&s, newest, 12)) return report(&s, title, against_cuda13);
    set_message("%s", earlier);
    return REAMS_OK;
}

void *open_by_name(const char *file) {
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (handle) return handle;
    char reason[MESSAGE_BYTES / 2], path[PATH_MAX];
    snprintf(reason, sizeof reason, "%s", dlerror());
    snprintf(path, sizeof path, "%s/lib64/%s", toolkit(), file);
    handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle) set_message("%s", reason);
    return handle;
}
