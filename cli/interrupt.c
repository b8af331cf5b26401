/* A thread of its own answers the signal, so that the command ends at once even while the main thread is in a
 * long LAPACK call or waits for the GPU. */
#include "command.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

static sem_t signalled;
static atomic_int caught;
static pthread_mutex_t context_lock = PTHREAD_MUTEX_INITIALIZER;
static reams_context *watched;

static void note_signal(int number) {
    caught = number;
    sem_post(&signalled);
}

/* Dying of the signal itself tells the shell to stop the script around us too. */
static void *answer_signal(void *unused) {
    while (sem_wait(&signalled)) continue;
    pthread_mutex_lock(&context_lock);
    fall_silent();
    reams_cancel(watched); /* which cuts short a write of results */
    abandon_results();
    signal(caught, SIG_DFL);
    raise(caught);
    return unused;
}

void watch_for_interrupts(reams_context *ctx) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    pthread_t thread;
    watched = ctx;
    sem_init(&signalled, 0, 0);
    if (pthread_create(&thread, NULL, answer_signal, NULL)) return;
    pthread_detach(thread);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (signal(numbers[i], note_signal) == SIG_IGN) signal(numbers[i], SIG_IGN); /* as under nohup */
}

void stop_watching(void) {
    pthread_mutex_lock(&context_lock); /* for good, if a signal has come */
    watched = NULL;
    pthread_mutex_unlock(&context_lock);
}
