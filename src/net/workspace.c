#include "net/workspace.h"

#include <stdlib.h>
#include <string.h>

/* One for all, so that a fork can wait for it, and the child never finds it held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void lock_workspaces(void) { pthread_mutex_lock(&lock); }
void unlock_workspaces(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void watch_for_fork(void) {
    pthread_atfork(lock_workspaces, unlock_workspaces, unlock_workspaces);
}

reams_status reams_workspace_new(reams_workspace **out) {
    REQUIRE("workspace_new", out);
    reams_workspace *w = host_zeros(sizeof *w);
    if (!w) return blame("workspace_new", REAMS_ERROR_MEMORY);
    w->references = 1;
    *out = w;
    return REAMS_OK;
}

void reams_workspace_release(reams_workspace *workspace) {
    if (!workspace || atomic_fetch_sub(&workspace->references, 1) > 1) return;
    for (slot *s = workspace->first, *next = NULL; s; s = next) {
        next = s->next;
        reams_release(s->tensor);
        free(s);
    }
    free(workspace);
}

/* Where the name is, or would be added. Needs the lock. */
static slot **link_to(reams_workspace *w, const char *name) {
    slot **link = &w->first;
    while (*link && strcmp((*link)->name, name)) link = &(*link)->next;
    return link;
}

reams_status find_workspace_slot(reams_workspace *w, const char *name, slot **out) {
    if (!name[0]) return refuse("a name cannot be empty");
    size_t bytes = strlen(name) + 1;
    lock_workspaces();
    slot **link = link_to(w, name), *found = *link;
    if (!found) {
        found = *link = host_zeros((int64_t)(sizeof *found + bytes));
        if (found) memcpy(found->name, name, bytes);
    }
    unlock_workspaces();
    *out = found;
    return found ? REAMS_OK : REAMS_ERROR_MEMORY;
}

reams_tensor *slot_contents(const slot *s, bool *made_by_net) {
    lock_workspaces();
    reams_tensor *tensor = reams_retain(s->tensor);
    if (made_by_net) *made_by_net = s->made_by_net;
    unlock_workspaces();
    return tensor;
}

void fill_slot(slot *s, reams_tensor *tensor, bool made_by_net) {
    lock_workspaces();
    reams_tensor *old = s->tensor;
    s->tensor = reams_retain(tensor), s->made_by_net = made_by_net;
    unlock_workspaces();
    reams_release(old); /* which may run a deleter, and so not under the lock */
}

reams_status reams_workspace_put(reams_workspace *workspace, const char *name, reams_tensor *a) {
    slot *s = NULL;
    if (!workspace || !a) return null_handle("workspace_put");
    REQUIRE("workspace_put", name);
    if (is_temporary(name))
        return refuse("workspace_put: a name that starts with an underscore is a net's temporary, got \"%s\"",
                      name);
    TRY(blame("workspace_put", find_workspace_slot(workspace, name, &s)));
    fill_slot(s, a, false);
    return REAMS_OK;
}

static reams_status look_up(reams_workspace *w, const char *name, slot **place, reams_tensor **out) {
    lock_workspaces();
    *place = *link_to(w, name);
    reams_tensor *tensor = *place ? reams_retain((*place)->tensor) : NULL;
    unlock_workspaces();
    if (!tensor) return refuse("the workspace has no \"%s\"", name);
    *out = tensor;
    return REAMS_OK;
}

reams_status reams_workspace_get(reams_workspace *workspace, const char *name, reams_tensor **out) {
    if (!workspace) return null_handle("workspace_get");
    REQUIRE("workspace_get", name);
    REQUIRE("workspace_get", out);
    return blame("workspace_get", look_up(workspace, name, &(slot *){NULL}, out));
}

reams_status reams_workspace_remove(reams_workspace *workspace, const char *name) {
    slot *s = NULL;
    reams_tensor *tensor = NULL;
    if (!workspace) return null_handle("workspace_remove");
    REQUIRE("workspace_remove", name);
    TRY(blame("workspace_remove", look_up(workspace, name, &s, &tensor)));
    fill_slot(s, NULL, false);
    reams_release(tensor);
    return REAMS_OK;
}

const char *reams_workspace_name_at(reams_workspace *workspace, int32_t index) {
    if (!workspace || index < 0) return NULL;
    lock_workspaces();
    const slot *s = workspace->first;
    while (s && (!s->tensor || index-- > 0)) s = s->next;
    unlock_workspaces();
    return s ? s->name : NULL;
}
