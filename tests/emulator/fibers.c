#include "fibers.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { WARP = 32, MOST_THREADS = 4096, STACK_BYTES = (512 << 10) + 1088 }; /* odd, to spread over the cache */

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

typedef enum state { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, AWAITING_OTHERS, FINISHED } state;

int fiber_thread;
static int own_block, block_start; /* the fiber of its thread 0 */
static fiber_context scheduler, fibers[MOST_THREADS];
static state states[MOST_THREADS];
static void (*kernel_body)(void *, int), *kernel_argument;

/* Two sets, since a lane may write its next value before the others have read its last. */
static unsigned long long exchanged[2][WARP];
static unsigned exchange_round;

static int direction, last_lane;

/* Straight on to the next lane, which paused at the same place, so that the processor foresees each return.
 */
static void pause_at(state reason) {
    fiber_context *own = &fibers[block_start + fiber_thread];
    states[block_start + fiber_thread] = reason;
    switch_fiber(own,
                 fiber_thread == last_lane ? &scheduler : &fibers[block_start + (fiber_thread += direction)]);
}

static void fiber_main(void) {
    kernel_body(kernel_argument, own_block);
    pause_at(FINISHED);
}

void fiber_block_sync(void) { pause_at(AT_BLOCK_BARRIER); }
void fiber_await_other_blocks(void) { pause_at(AWAITING_OTHERS); }

const unsigned long long *fiber_exchange(unsigned long long value) {
    unsigned long long *values = exchanged[exchange_round % 2];
    values[fiber_thread % WARP] = value;
    pause_at(AT_WARP_BARRIER);
    return values;
}

static int barriers_passed;

/* Runs a warp until it needs another, or to its end. */
static bool run_warp(int first, bool reversed) {
    const state *own = &states[block_start + first];
    direction = reversed ? -1 : 1, last_lane = reversed ? first : first + WARP - 1;
    do {
        fiber_thread = reversed ? first + WARP - 1 : first, exchange_round++;
        switch_fiber(&scheduler, &fibers[block_start + fiber_thread]);
        for (int lane = 1; lane < WARP; lane++)
            if (own[lane] != own[0]) return false;
    } while (own[0] == AT_WARP_BARRIER);
    return true;
}

/* Gives AWAITING_OTHERS or FINISHED, or else a warp has parted. */
static state run_block(int threads, bool reversed) {
    for (state *own = &states[block_start];; barriers_passed++) {
        state block = FINISHED;
        for (int turn = 0; turn < threads; turn += WARP) {
            const int first = reversed ? threads - WARP - turn : turn;
            const bool can_run = own[first] == READY || own[first] == AWAITING_OTHERS;
            if (can_run && !run_warp(first, reversed)) return AT_WARP_BARRIER;
            if (own[first] != FINISHED && block != AWAITING_OTHERS) block = own[first];
        }
        if (block != AT_BLOCK_BARRIER) return block;
        for (int first = 0; first < threads; first += WARP)
            if (own[first] == AT_BLOCK_BARRIER) own[first] = READY;
    }
}

bool run_fibers(int blocks, int threads, bool reversed, void (*body)(void *argument, int block),
                void *argument) {
    enum { MOST_IDLE_ROUNDS = 8 };
    static char *stacks;
    if (!stacks)
        stacks = mmap(NULL, (size_t)MOST_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stacks == MAP_FAILED || threads % WARP || threads > 1024 || blocks * threads > MOST_THREADS)
        return false;
    kernel_body = body, kernel_argument = argument;
    for (int t = 0; t < blocks * threads; t++)
        start_fiber(&fibers[t], stacks + (size_t)t * STACK_BYTES), states[t] = READY;

    for (int idle_rounds = 0; idle_rounds < MOST_IDLE_ROUNDS;
         idle_rounds = barriers_passed ? 0 : idle_rounds + 1) {
        int finished = barriers_passed = 0;
        for (int turn = 0; turn < blocks; turn++) {
            own_block = reversed ? blocks - 1 - turn : turn, block_start = own_block * threads;
            const state reached = run_block(threads, reversed != own_block % 2);
            if (reached == AT_WARP_BARRIER) return false;
            finished += reached == FINISHED;
        }
        if (finished == blocks) return true;
    }
    return false;
}
