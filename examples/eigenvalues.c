#include <reams.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 3) return fputs("usage: eigenvalues MATRICES.npy EIGENVALUES.npy\n", stderr), 2;
    reams_context *ctx = NULL;
    reams_tensor *a = NULL, *w = NULL, *v = NULL;
    int failed = reams_open("auto", &ctx) ||     /* "cpu", "cuda", "cuda:1", or the best there is */
                 reams_load(ctx, argv[1], &a) || /* a .npy file of shape (..., n, n) */
                 reams_eigh(ctx, a, REAMS_LOWER, &w, &v, NULL) || /* last: a status for each, if wanted */
                 reams_save(ctx, w, argv[2]);
    if (failed) fprintf(stderr, "%s\n", reams_last_error());
    reams_release(a), reams_release(w), reams_release(v);
    reams_close(ctx);
    return failed;
}
