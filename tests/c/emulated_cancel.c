/* A loop that calls cuSOLVER for each matrix can be stopped between any two. */
#include "sample_call.h"

#include <unistd.h>

/* It dawdles, so that it is asked again at the very next chance. */
static int32_t count_asking(void *count) {
    ++*(int *)count;
    usleep(60000);
    return 0;
}

static int chances_to_stop(const reams_context *plain, const char *operation, int64_t matrices) {
    int count = 0;
    reams_context_options options = {sizeof options, .provider = "cusolver", .should_cancel = count_asking,
                                     .user = &count};
    reams_context *ctx = NULL;
    reams_tensor *results[MOST_RESULTS] = {0};
    sample_call call;
    OK(reams_derive(plain, &options, &ctx));
    CHECK(make_sample_call(plain, reams_find_operation(operation), REAMS_FLOAT64, matrices, 3, 3, &call));
    OK(run_sample_call(ctx, &call, true, results));
    drop_sample_call(&call), drop_results(results), reams_close(ctx);
    return count;
}

void run_tests(reams_context *ctx) {
    static const char *const operations[] = {"svd", "eig"};
    for (int i = 0; i < 2; i++) {
        chances_to_stop(ctx, operations[i], 2); /* loading kernels gives chances of its own */
        CHECK(chances_to_stop(ctx, operations[i], 4) >= chances_to_stop(ctx, operations[i], 2) + 2);
    }
}
