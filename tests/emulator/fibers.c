#include "fibers.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { WARP = 32, MOST_THREADS = 1024, STACK_BYTES = (512 << 10) + 1088 }; /* odd, to spread over the cache */

static void fiber_main(void);

#ifdef __x86_64__
/* swapcontext makes a system call at each switch, which would be most of the run. */
typedef void *fiber_context;
void switch_fiber(fiber_context *from, fiber_context *to);
__asm__(".text\n.hidden switch_fiber\n.globl switch_fiber\nswitch_fiber:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov (%rsi), %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "ret\n");

static void start_fiber(fiber_context *context, char *stack) {
    uintptr_t *top = (uintptr_t *)(stack + STACK_BYTES);
    top[-1] = 0, top[-2] = (uintptr_t)fiber_main;
    *context = top - 8;
}
#else
#include <ucontext.h>
typedef ucontext_t fiber_context;
static void switch_fiber(fiber_context *from, fiber_context *to) { swapcontext(from, to); }

static void start_fiber(fiber_context *context, char *stack) {
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(context, fiber_main, 0);
}
#endif

typedef enum state { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, FINISHED } state;

int fiber_thread;
static fiber_context scheduler, fibers[MOST_THREADS];
static state states[MOST_THREADS];
static void (*kernel_body)(void *), *kernel_argument;

/* Two sets, since a lane may write its next value before the others have read its last. */
static unsigned long long exchanged[2][WARP];
static unsigned exchange_round;

static int direction, last_lane;

/* Straight on to the next lane, which paused at the same place, so that the processor foresees each return.
 */
static void pause_at(state reason) {
    fiber_context *own = &fibers[fiber_thread];
    states[fiber_thread] = reason;
    switch_fiber(own, fiber_thread == last_lane ? &scheduler : &fibers[fiber_thread += direction]);
}

static void fiber_main(void) {
    kernel_body(kernel_argument);
    pause_at(FINISHED);
}

void fiber_block_sync(void) { pause_at(AT_BLOCK_BARRIER); }

const unsigned long long *fiber_exchange(unsigned long long value) {
    unsigned long long *values = exchanged[exchange_round % 2];
    values[fiber_thread % WARP] = value;
    pause_at(AT_WARP_BARRIER);
    return values;
}

/* Runs a warp to the next block barrier or to its end. */
static bool run_warp(int first, bool reversed) {
    direction = reversed ? -1 : 1, last_lane = reversed ? first : first + WARP - 1;
    for (; states[first] != FINISHED; exchange_round++) {
        fiber_thread = reversed ? first + WARP - 1 : first;
        switch_fiber(&scheduler, &fibers[fiber_thread]);
        for (int lane = 1; lane < WARP; lane++)
            if (states[first + lane] != states[first]) return false;
        if (states[first] == AT_BLOCK_BARRIER) break;
    }
    return true;
}

bool run_fibers(int threads, bool reversed, void (*body)(void *argument), void *argument) {
    static char *stacks;
    if (!stacks)
        stacks = mmap(NULL, (size_t)MOST_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stacks == MAP_FAILED || threads % WARP || threads > MOST_THREADS) return false;
    kernel_body = body, kernel_argument = argument;
    for (int t = 0; t < threads; t++)
        start_fiber(&fibers[t], stacks + (size_t)t * STACK_BYTES), states[t] = READY;

    for (bool running = true; running;) {
        running = false;
        for (int turn = 0; turn < threads; turn += WARP) {
            int first = reversed ? threads - WARP - turn : turn;
            if (!run_warp(first, reversed)) return false;
            running |= states[first] != FINISHED;
        }
    }
    return true;
}
