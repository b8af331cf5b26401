/* The plans that were used last, by the structure of their functions. */
#include "cpu/cpu.h"
#include "fusion/plan.h"
#include "ops/formulas.h"

#include <stdlib.h>
#include <string.h>

/* ---- Keys ---- */

typedef struct key {
    char *bytes; /* NULL while it is only being measured */
    size_t length;
} key;

static void put(key *k, const void *data, size_t bytes) {
    if (k->bytes) memcpy(k->bytes + k->length, data, bytes);
    k->length += bytes;
}

static void put_values(key *k, int count, value *const *values) {
    put(k, &count, sizeof count);
    for (int i = 0; i < count; i++) put(k, values[i] ? &values[i]->number : &(int){-1}, sizeof(int));
}

static void put_form(key *k, const reams_form *form) {
    put(k, (int32_t[]){form->dtype, form->ndim}, 2 * sizeof(int32_t));
    put(k, form->shape, (size_t)form->ndim * sizeof *form->shape);
}

static void put_options(key *k, const node *y) {
    if (!y->op->options_bytes) return;
    const char *text = NULL;
    const any_options options = bare_options(y, &text);
    if (text) put(k, text, strlen(text) + 1);
    put(k, &options, y->op->options_bytes);
}

static void put_procedure(key *k, const procedure *p, bool is_step) {
    for (const node *y = p->graph.first; y; y = y->next) {
        const scan *s = scan_of(y);
        put(k, (const void *)&y->op, sizeof(operation *)), put_values(k, y->input_count, y->in);
        if (y->op == &input_operation || (y->op == &number_operation && !is_step)) {
            put_form(k, form_of(y->out[0]));
        } else if (s) {
            put(k, (int64_t[]){s->length, s->carries, s->sequences, s->stacks, s->reverse, s->stops},
                6 * sizeof(int64_t));
            put_procedure(k, s->step, true);
        } else {
            put_options(k, y);
        }
        if (y->body) put_procedure(k, y->body, true);
    }
    put(k, (const void *)&(const operation *){NULL}, sizeof(const operation *));
    put_values(k, p->function.output_count, p->function.outputs);
}

static reams_status make_key(const procedure *p, fusing level, bool raises, key *k) {
    for (int pass = 0; pass < 2; pass++) {
        *k = (key){pass ? host_bytes((int64_t)k->length) : NULL};
        if (pass && !k->bytes) return REAMS_ERROR_MEMORY;
        put(k, (int[]){level, raises}, 2 * sizeof(int)), put_procedure(k, p, false);
    }
    return REAMS_OK;
}

/* ---- The cache ---- */

typedef struct entry {
    key key;
    plan *plan;
} entry;

static entry recent[64]; /* the latest first */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_cache(void) { pthread_mutex_lock(&lock); }
static void unlock_cache(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void watch_for_fork(void) {
    pthread_atfork(lock_cache, unlock_cache, unlock_cache);
}

/* Puts it first, and gives the one whose place it has used up. */
static entry push(entry e, int place) {
    const entry old = recent[place];
    memmove(recent + 1, recent, (size_t)place * sizeof *recent);
    recent[0] = e, atomic_fetch_add(&e.plan->references, 1);
    return old;
}

static plan *look_up(const key *k) {
    plan *found = NULL;
    lock_cache();
    for (int i = 0; !found && i < COUNT_OF(recent) && recent[i].plan; i++)
        if (recent[i].key.length == k->length && !memcmp(recent[i].key.bytes, k->bytes, k->length))
            found = push(recent[i], i).plan;
    unlock_cache();
    return found;
}

reams_status find_plan(const procedure *p, fusing level, bool raises, plan **out) {
    entry fresh = {{0}};
    TRY(make_key(p, level, raises, &fresh.key));
    if ((*out = look_up(&fresh.key))) return free(fresh.key.bytes), REAMS_OK;

    const double began = seconds_now();
    const reams_status status = new_plan(p, level, raises, &fresh.plan);
    if (status == REAMS_OK) {
        lock_cache();
        *out = fresh.plan, fresh = push(fresh, COUNT_OF(recent) - 1);
        unlock_cache();
        log_event(&cpu_device()->log, began, "plan", "a program");
    }
    free(fresh.key.bytes), release_plan(fresh.plan);
    return status;
}
