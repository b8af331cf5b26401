/* With each provider, in a process of its own, the first operation is an inverse. */
#include "check.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void invert_first(const reams_context *plain, const char *provider) {
    reams_context *ctx = NULL;
    reams_tensor *inverse = NULL;
    reams_status status = reams_derive(
        plain, &(reams_context_options){sizeof(reams_context_options), .provider = provider}, &ctx);
    if (!strcmp(provider, "magma") && status == REAMS_ERROR_UNAVAILABLE && !getenv("REAMS_MAGMA")) {
        CHECK(strstr(reams_last_error(), "MAGMA is missing"));
        return;
    }
    reams_tensor *a = tensor_of(ctx, REAMS_FLOAT32, SHAPE(2, 2), VALUES(0, 2, 4, 0));
    OK(reams_inv(ctx, a, &inverse, NULL));
    CHECK(!strcmp(reams_last_provider(), provider) && holds(ctx, inverse, VALUES(0, 0.25, 0.5, 0)));
    drop(&a), drop(&inverse);
    reams_close(ctx);
}

void run_tests(reams_context *ctx) {
    static const char *const on_cpu[] = {"baseline", "lapack", NULL}, *const on_gpu[] = {"lane",   "team",
                                                                                         "cublas", "cusolver",
                                                                                         "magma",  NULL};
    const char *chosen = getenv("FIRST_PROVIDER");
    if (chosen) invert_first(ctx, chosen);
    for (const char *const *provider = strcmp(device_name, "cpu") ? on_gpu : on_cpu; !chosen && *provider;
         provider++) {
        int ending = 0;
        setenv("FIRST_PROVIDER", *provider, true);
        if (fork() == 0) execl("/proc/self/exe", "test_first_call", device_name, NULL), _exit(1);
        CHECK(wait(&ending) > 0 && ending == 0);
    }
}
