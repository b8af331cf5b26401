#include "cpu/runtime/pool.h"

#include "core/events.h"
#include "core/memory.h"
#include "cpu/runtime/cores.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Long enough to bridge the gaps between a solver's sweeps. Spinning for longer, or yielding meanwhile, gains
 * little alone and loses much beside another pool, such as PyTorch's. */
static const double SPIN_SECONDS = 2e-4;

/* The caller makes the offer. The worker accepts it, or the caller takes it back. */
enum { RESTING, OFFERED, WORKING };

typedef struct worker {
    _Alignas(128) atomic_int state; /* on cache lines of its own */
    atomic_int sleepers;
    const party *party;
    int member;
} worker;

/* Only callers look at these, so hiring moves no line that a worker spins on. */
typedef struct contract {
    const party *_Atomic employer;
    int member;
    bool has_thread;
} contract;

static worker workers[MOST_THREADS - 1];
static contract contracts[MOST_THREADS - 1];

/* The child of a fork has none of the threads. */
static void forget_workers(void) {
    memset(workers, 0, sizeof workers);
    memset(contracts, 0, sizeof contracts);
}

__attribute__((constructor)) static void watch_for_fork(void) { pthread_atfork(NULL, NULL, forget_workers); }

/* ---- Waiting ---- */

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static bool changes_soon(const worker *w, int state) {
    for (double began = seconds_now(); seconds_now() - began < SPIN_SECONDS;)
        for (int look = 0; look < 64; look++, relax())
            if (w->state != state) return true;
    return false;
}

/* It may return early. A worker beyond the count of cores would spin at the cost of one that has work. */
static void wait_while(worker *w, int state) {
    if (w - workers < core_count() - 1 && changes_soon(w, state)) return;
    w->sleepers++;
    syscall(SYS_futex, &w->state, FUTEX_WAIT_PRIVATE, state, NULL);
    w->sleepers--;
}

static void wake(worker *w) {
    if (w->sleepers) syscall(SYS_futex, &w->state, FUTEX_WAKE_PRIVATE, 2);
}

static bool take_offer(worker *w, int next) {
    return w->state == OFFERED && atomic_compare_exchange_strong(&w->state, &(int){OFFERED}, next);
}

/* ---- Workers ---- */

static _Noreturn void *serve(void *self) {
    worker *w = self;
    pthread_setname_np(pthread_self(), "reams");
    for (;;) {
        while (!take_offer(w, WORKING)) wait_while(w, RESTING);
        fesetmode(&w->party->arithmetic);
        w->party->work(w->party, w->member);
        w->state = RESTING;
        wake(w);
    }
}

static bool start_thread(worker *w) {
    pthread_t thread;
    return !pthread_create(&thread, NULL, serve, w) && !pthread_detach(thread);
}

/* ---- Callers ---- */

/* The first free ones, so that a lone caller's shares return to the same threads, and to their caches. */
static void sign_contracts(party *p, int size) {
    int places = (int)smaller(larger(size, core_count()), MOST_THREADS) - 1;
    for (int i = 0; i < places && p->hired < size - 1; i++) {
        contract *c = &contracts[i];
        if (c->employer || !atomic_compare_exchange_strong(&c->employer, &(const party *){NULL}, p)) continue;
        c->has_thread = c->has_thread || start_thread(&workers[i]);
        if (!c->has_thread) {
            c->employer = NULL;
            return;
        }
        c->member = ++p->hired;
        p->end = (int)larger(p->end, i + 1);
    }
}

void hire_workers(party *p, int size) {
    int before = p->hired;
    sign_contracts(p, size);
    if (p->hired == before) return;
    if (before == 0) fegetmode(&p->arithmetic);
    for (int i = 0; i < p->end; i++) {
        if (contracts[i].employer != p || contracts[i].member <= before) continue;
        workers[i].party = p, workers[i].member = contracts[i].member;
        atomic_store_explicit(&workers[i].state, OFFERED, memory_order_release);
    }
    /* One fence for all the offers lets their cache misses overlap. */
    atomic_thread_fence(memory_order_seq_cst);
    for (int i = 0; i < p->end; i++)
        if (contracts[i].employer == p) wake(&workers[i]);
}

void dismiss_workers(party *p) {
    for (int i = p->end - 1; i >= 0; i--) /* the last to be woken are the least likely to have begun */
        if (contracts[i].employer == p && take_offer(&workers[i], RESTING)) p->work(p, contracts[i].member);
    for (int i = 0; i < p->end; i++) {
        if (contracts[i].employer != p) continue;
        while (workers[i].state == WORKING) wait_while(&workers[i], WORKING);
        atomic_store_explicit(&contracts[i].employer, NULL, memory_order_release);
    }
}
