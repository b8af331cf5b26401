/* Any bytes are a matrix, the same whether read as sparse or as dense, or an error that names the file. */
#include "fuzz.h"

void try_input(const reams_context *ctx, const char *data, size_t size) {
    const char *path = as_file(data, size);
    reams_sparse *sparse = NULL;
    reams_tensor *dense = NULL;
    if (reams_load_matrix_market(ctx, path, &sparse, NULL) != REAMS_OK)
        REQUIRE(!sparse && strstr(reams_last_error(), path));
    reams_status status = reams_load_matrix_market(ctx, path, NULL, &dense);
    if (status != REAMS_OK) REQUIRE(!dense && strstr(reams_last_error(), path));
    if (sparse) REQUIRE(status != REAMS_ERROR_FILE || strstr(reams_last_error(), "more than int64 holds"));
    if (sparse) REQUIRE(data[0] == '\x1f' /* gzip */ || reams_sparse_entries(sparse) < (int64_t)size);
    if (sparse && dense)
        REQUIRE(!memcmp(reams_sparse_shape(sparse), reams_shape(dense), 2 * sizeof(int64_t)));
    reams_sparse_release(sparse), reams_release(dense);
}
