/* More threads than BLAS has room for, forks among them, and threads that cannot be started. */
#include "check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CALLERS = 8, SMALL = 70, LARGE = 150 };

static reams_context *with_options(reams_context_options options) {
    reams_context *made = NULL;
    options.size = sizeof options, options.provider = "lapack";
    OK(reams_derive(cpu, &options, &made));
    return made;
}

static reams_context *with_threads(int32_t threads) {
    return with_options((reams_context_options){.threads = threads});
}

/* Squares matrices of ones: a batch on our threads, or one large matrix on those of BLAS. */
static reams_status square_ones(const reams_context *ctx, int64_t count, int64_t n) {
    reams_tensor *one = tensor_of(cpu, REAMS_FLOAT64, SHAPE(1), VALUES(1)), *ones = NULL, *a = NULL,
                 *square = NULL;
    OK(reams_expand(one, SHAPE(count, n, n), &ones));
    OK(reams_multiply(cpu, ones, one, &a));
    reams_status status = reams_matmul(ctx, a, a, &square);
    for (int64_t i = 0; square && i < count * n * n; i++)
        CHECK(((double *)reams_data(square))[i] == (double)n);
    drop(&one), drop(&ones), drop(&a), drop(&square);
    return status;
}

static void square_both_ways(int32_t threads) {
    reams_context *ctx = with_threads(threads);
    OK(square_ones(ctx, 16, SMALL));
    OK(square_ones(ctx, 1, LARGE));
    reams_close(ctx);
}

/* ---- A crowd, whose members want different counts of BLAS's threads ---- */

static struct {
    pthread_t callers[MOST_CALLERS];
    atomic_int rounds[MOST_CALLERS];
    atomic_bool should_stop;
} crowd;

static void *keep_calling(void *counter) {
    atomic_int *rounds = counter;
    for (; !crowd.should_stop; ++*rounds) square_both_ways(1 + (int32_t)(rounds - crowd.rounds) % 3);
    return NULL;
}

/* Every caller must get through while the others keep coming. */
static void amid_a_crowd(void (*trial)(void)) {
    crowd.should_stop = false;
    for (int i = 0; i < MOST_CALLERS; i++) {
        crowd.rounds[i] = 0;
        CHECK(!pthread_create(&crowd.callers[i], NULL, keep_calling, &crowd.rounds[i]));
    }
    trial();
    for (int i = 0; i < MOST_CALLERS; i++)
        while (crowd.rounds[i] < 2) usleep(1000);
    crowd.should_stop = true;
    for (int i = 0; i < MOST_CALLERS; i++) pthread_join(crowd.callers[i], NULL);
}

static void use_more_threads_than_seats(void) {
    reams_context *ctx = with_threads(200);
    OK(square_ones(ctx, 400, SMALL));
    reams_close(ctx);
}

/* ---- Hooks ---- */

static int32_t call_from_the_hook(void *calls) {
    square_both_ways(2);
    ++*(int *)calls;
    return 0;
}

static void a_hook_may_use_the_library(void) {
    int calls = 0;
    reams_context *ctx = with_options(
        (reams_context_options){.threads = 2, .should_cancel = call_from_the_hook, .user = &calls});
    while (calls < 3) OK(square_ones(ctx, 200, SMALL));
    reams_close(ctx);
}

/* ---- Forks ---- */

static void in_a_child(void (*trial)(void)) {
    int outcome = -1;
    pid_t child = fork();
    if (child == 0) alarm(200), trial(), _exit(0);
    CHECK(waitpid(child, &outcome, 0) == child && outcome == 0);
}

static void use_threads(void) { square_both_ways(3); }

static void fork_again_and_again(void) {
    for (int i = 0; i < 5; i++) in_a_child(use_threads);
}

static void forbid_new_threads(void) {
    pthread_attr_t too_large;
    pthread_attr_init(&too_large);
    CHECK(!pthread_attr_setstacksize(&too_large, (size_t)1 << 60) && !pthread_setattr_default_np(&too_large));
}

/* OpenBLAS has ended its own at the fork, and the first call starts them again. */
static void go_on_with_the_threads_there_are(void) {
    square_both_ways(2);
    forbid_new_threads();
    square_both_ways(40);
}

void run_tests(reams_context *ctx) {
    (void)ctx;
    if (strcmp(device_name, "cpu")) return;
    amid_a_crowd(use_more_threads_than_seats);
    amid_a_crowd(a_hook_may_use_the_library);
    if (!CAN_FORK_AMID_THREADS) return;
    amid_a_crowd(fork_again_and_again);
    in_a_child(go_on_with_the_threads_there_are);
}
