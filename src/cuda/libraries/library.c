#include "cuda/libraries/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

const char *path_of_library(void *handle) {
    struct link_map *map = NULL;
    return dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) ? "" : map->l_name;
}

reams_status bind_functions(void *handle, const char *const *names, void *functions) {
    for (void **function = functions; *names; names++, function++) {
        bool is_optional = **names == '?';
        *function = dlsym(handle, *names + is_optional);
        if (!*function && !is_optional)
            return fail(REAMS_ERROR_UNAVAILABLE, "%s is too old, and lacks %s", path_of_library(handle),
                        *names);
    }
    return REAMS_OK;
}

static reams_status bind_library(void *handle, void *argument) {
    const library *l = argument;
    return bind_functions(handle, l->names, l->functions);
}

static reams_status load_by_name(library *l) {
    const char *named = l->variable ? secure_getenv(l->variable) : NULL;
    void *handle = open_by_name(named && named[0] ? named : l->file);
    if (!handle) return fail(REAMS_ERROR_UNAVAILABLE, "%s is missing: %s", l->title, reams_last_error());
    if (bind_library(handle, l) == REAMS_OK) return REAMS_OK;
    dlclose(handle);
    return fail(REAMS_ERROR_UNAVAILABLE, "%s cannot be used: %s", l->title, reams_last_error());
}

reams_status load_library(library *l, const char *against_cuda13, event_log *log) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (l->loaded) return REAMS_OK;
    pthread_mutex_lock(&lock);
    reams_status status = REAMS_OK;
    if (!l->loaded) {
        double began = seconds_now();
        status = l->file ? load_by_name(l)
                         : search_for_library(l->title, &l->files, against_cuda13, bind_library, l);
        l->loaded = status == REAMS_OK;
        if (l->loaded) log_event(log, began, "load", l->title);
    }
    pthread_mutex_unlock(&lock);
    return status;
}
