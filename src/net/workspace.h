/* What nets see of a workspace. */
#pragma once
#include "core/tensor.h"

/* The place of one name. It lasts as long as the workspace, so a net looks each name up once. */
typedef struct slot {
    struct slot *next;
    reams_tensor *tensor; /* NULL while nothing has the name */
    bool made_by_net;     /* so that a net may replace it with one of another shape */
    char name[];
} slot;

struct reams_workspace {
    atomic_llong references;
    slot *first;
};

/* Guards every workspace's list, and what its slots hold. It is held only briefly. */
void lock_workspaces(void);
void unlock_workspaces(void);

static inline bool is_temporary(const char *name) { return name[0] == '_'; }

/* Makes the slot if there is none. */
reams_status find_workspace_slot(reams_workspace *w, const char *name, slot **out);

/* A new reference to what the slot holds, or NULL. */
reams_tensor *slot_contents(const slot *s, bool *made_by_net);

/* The slot retains the tensor, which may be NULL. */
void fill_slot(slot *s, reams_tensor *tensor, bool made_by_net);
