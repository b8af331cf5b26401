/* Any bytes are a problem whose indices are in range and whose new values come back exactly, or an error that
 * names the file. */
#include "fuzz.h"

#include <math.h>
#include <reams/problem_files.h>
#include <unistd.h>

static void check_indices(const reams_tensor *indices, const reams_tensor *variables) {
    const int32_t *index = reams_data(indices);
    for (int64_t k = 0; k < reams_size(indices); k++)
        REQUIRE(index[k] >= 0 && index[k] < reams_shape(variables)[0]);
}

static void check_finite(const reams_tensor *a) {
    for (int64_t k = 0; k < reams_size(a); k++) REQUIRE(isfinite(((const double *)reams_data(a))[k]));
}

/* The first three columns are no quaternion's. */
static void check_saving(const reams_context *ctx, const reams_problem_file *file) {
    char path[64];
    snprintf(path, sizeof path, "saved-%d.txt", (int)getpid());
    reams_tensor *moved = NULL;
    reams_problem_file *again = NULL;
    REQUIRE(reams_copy(ctx, file->poses ? file->poses : file->cameras, &moved) == REAMS_OK);
    double *values = reams_data(moved);
    const int64_t size = reams_shape(moved)[1];
    for (int64_t k = 0; k < reams_size(moved); k++) values[k] = k % size < 3 ? values[k] / 3 + 1 : values[k];
    REQUIRE(reams_save_problem_file(ctx, file, (const reams_tensor *[]){moved, file->points}, path) ==
            REAMS_OK);
    REQUIRE(reams_load_problem_file(ctx, path, &again) == REAMS_OK && again->format == file->format);
    const reams_tensor *back = again->poses ? again->poses : again->cameras;
    REQUIRE(reams_size(back) == reams_size(moved));
    for (int64_t k = 0; k < reams_size(moved); k++)
        REQUIRE(((const double *)reams_data(back))[k] == values[k]);
    unlink(path), reams_release(moved), reams_problem_file_release(again);
}

void try_input(const reams_context *ctx, const char *data, size_t size) {
    const char *path = as_file(data, size);
    reams_problem_file *file = NULL;
    const reams_status status = reams_load_problem_file(ctx, path, &file);
    if (status != REAMS_OK) {
        REQUIRE(status == REAMS_ERROR_FILE && !file && strstr(reams_last_error(), path));
        return;
    }
    if (file->format == REAMS_BAL) {
        check_indices(file->camera_of, file->cameras), check_indices(file->point_of, file->points);
        check_finite(file->pixels);
    } else {
        check_indices(file->from, file->poses), check_indices(file->to, file->poses);
        check_finite(file->measured), check_finite(file->weights);
    }
    check_saving(ctx, file);
    reams_problem_file_release(file);
}
