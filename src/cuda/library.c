#include "cuda/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static const char *file_of(const library *l) {
    const char *named = l->variable ? getenv(l->variable) : NULL;
    return named && named[0] ? named : l->file;
}

/* The loader's own search comes first, then the toolkit's folder. */
static void *open_file(const library *l) {
    void *handle = dlopen(file_of(l), RTLD_NOW | RTLD_LOCAL);
    if (handle) return handle;
    char reason[MESSAGE_BYTES / 2], path[PATH_MAX];
    snprintf(reason, sizeof reason, "%s", dlerror());
    const char *toolkit = getenv("CUDA_HOME");
    snprintf(path, sizeof path, "%s/lib64/%s", toolkit ? toolkit : "/usr/local/cuda", file_of(l));
    handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle) set_message("%s is missing: %s", l->title, reason);
    return handle;
}

static reams_status bind_functions(library *l) {
    void *handle = open_file(l), **functions = l->functions;
    if (!handle) return REAMS_ERROR_UNAVAILABLE;
    for (int i = 0; l->names[i]; i++) {
        functions[i] = dlsym(handle, l->names[i]);
        if (functions[i]) continue;
        dlclose(handle);
        return fail(REAMS_ERROR_UNAVAILABLE, "%s is too old: %s lacks %s", l->title, file_of(l), l->names[i]);
    }
    return REAMS_OK;
}

reams_status load_library(library *l, event_log *log) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (l->loaded) return REAMS_OK;
    pthread_mutex_lock(&lock);
    reams_status status = REAMS_OK;
    if (!l->loaded) {
        double began = seconds_now();
        status = bind_functions(l);
        l->loaded = status == REAMS_OK;
        if (l->loaded) log_event(log, began, "load", l->title);
    }
    pthread_mutex_unlock(&lock);
    return status;
}
