/* Any bytes are a tensor that the file was long enough to hold, or an error that names the file. */
#include "fuzz.h"

void try_input(const reams_context *ctx, const char *data, size_t size) {
    const char *path = as_file(data, size);
    reams_tensor *a = NULL;
    reams_status status = reams_load(ctx, path, &a);
    if (status != REAMS_OK) {
        REQUIRE(status == REAMS_ERROR_FILE && !a && strstr(reams_last_error(), path));
        return;
    }
    char text[256];
    REQUIRE(reams_size(a) < (int64_t)size && reams_is_contiguous(a));
    REQUIRE(reams_format(ctx, a, text, sizeof text, NULL) == REAMS_OK);
    reams_release(a);
}
