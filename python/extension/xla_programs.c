#include "xla_programs.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KEPT = 1024, CHECKSUM_BYTES = 8 };

/* The list owns each of its entries once. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static loaded_program *newest;

void put_back_program(loaded_program *p) {
    if (!p) return;
    pthread_mutex_lock(&lock);
    const bool is_last = --p->owners == 0;
    pthread_mutex_unlock(&lock);
    if (is_last) reams_program_release(p->program), free(p);
}

/* The end differs soonest. */
static bool holds(const loaded_program *p, const char *bytes, size_t length) {
    const size_t body = length - CHECKSUM_BYTES;
    return p->length == length && !memcmp(p->bytes + body, bytes + body, CHECKSUM_BYTES) &&
           !memcmp(p->bytes, bytes, body);
}

static loaded_program *find(const char *bytes, size_t length) {
    pthread_mutex_lock(&lock);
    loaded_program **link = &newest;
    while (*link && !holds(*link, bytes, length)) link = &(*link)->older;
    loaded_program *p = *link;
    if (p) *link = p->older, p->older = newest, newest = p, p->owners++;
    pthread_mutex_unlock(&lock);
    return p;
}

static void keep(loaded_program *p) {
    pthread_mutex_lock(&lock);
    p->older = newest, newest = p, p->owners++;
    for (int count = 1; count < MOST_KEPT && p->older; count++) p = p->older;
    loaded_program *spare = p->older;
    p->older = NULL;
    pthread_mutex_unlock(&lock);
    put_back_program(spare);
}

reams_status borrow_program(const char *bytes, size_t length, loaded_program **out) {
    if ((*out = find(bytes, length))) return REAMS_OK;
    loaded_program *p = calloc(1, sizeof *p + length);
    const reams_status status =
        p ? reams_program_load(bytes, (int64_t)length, &p->program) : REAMS_ERROR_MEMORY;
    if (status != REAMS_OK) return free(p), status;
    p->owners = 1, p->length = length;
    memcpy(p->bytes, bytes, length);
    keep(*out = p);
    return REAMS_OK;
}
