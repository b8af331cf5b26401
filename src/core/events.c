#include "core/events.h"

#include "core/memory.h"

#include <string.h>
#include <time.h>

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void event_log_open(event_log *log) {
    pthread_mutex_init(&log->lock, NULL);
    log->opened = seconds_now();
    log->count = 0;
}

void log_event(event_log *log, double began, const char *verb, const char *subject) {
    /* Every call logs, and snprintf would be a tenth of a small one. */
    reams_event event = {0};
    size_t head = strnlen(verb, sizeof event.name / 2);
    memcpy(event.name, verb, head);
    event.name[head] = ' ';
    memcpy(event.name + head + 1, subject, strnlen(subject, sizeof event.name - head - 2));

    pthread_mutex_lock(&log->lock);
    double now = seconds_now();
    event.delta = now - began;
    event.cumulative = now - log->opened;
    log->ring[log->count++ % EVENTS_KEPT] = event;
    pthread_mutex_unlock(&log->lock);
}

int32_t event_log_read(event_log *log, reams_event *events, int32_t capacity) {
    pthread_mutex_lock(&log->lock);
    int32_t count = (int32_t)smaller(smaller(log->count, EVENTS_KEPT), larger(capacity, 0));
    for (int32_t i = 0; i < count; i++) events[i] = log->ring[(log->count - count + i) % EVENTS_KEPT];
    pthread_mutex_unlock(&log->lock);
    return count;
}
