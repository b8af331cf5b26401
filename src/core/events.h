/* A device's log of what took time. */
#pragma once
#include <reams.h>

#include <pthread.h>

enum { EVENTS_KEPT = 256 };

typedef struct event_log {
    pthread_mutex_t lock;
    double opened;
    int64_t count;
    reams_event ring[EVENTS_KEPT];
} event_log;

double seconds_now(void);
void event_log_open(event_log *log);

/* Logs "verb subject" as having run from `began` until now. */
void log_event(event_log *log, double began, const char *verb, const char *subject);
int32_t event_log_read(event_log *log, reams_event *events, int32_t capacity);
