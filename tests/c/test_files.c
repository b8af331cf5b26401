/* .npy files in chunks. */
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void write_in_chunks(const reams_context *ctx, const char *path) {
    reams_writer *writer = NULL;
    reams_tensor *all = tensor_of(ctx, REAMS_FLOAT64, SHAPE(24), COUNTING), *head = NULL, *tail = NULL;
    reams_tensor *whole = tensor_of(cpu, REAMS_INT32, SHAPE(1), COUNTING);
    OK(reams_slice(all, 0, 0, 5, 1, &head));
    OK(reams_slice(all, 0, 5, 24, 1, &tail));
    OK(reams_writer_new(path, REAMS_FLOAT64, SHAPE(2, 3, 4), &writer));
    OK(reams_writer_write(ctx, writer, head));
    FAILS(reams_writer_finish(writer), "shape (2, 3, 4) still lacks 19 elements");
    FAILS(reams_writer_write(ctx, writer, all), "has room for 19 more elements, got 24");
    FAILS(reams_writer_write(ctx, writer, whole), "must be float64, got int32");
    OK(reams_writer_write(ctx, writer, tail));
    CHECK(access(path, F_OK));
    OK(reams_writer_finish(writer));
    FAILS(reams_writer_finish(writer), "already finished");
    reams_writer_release(writer);

    OK(reams_writer_new(path, REAMS_FLOAT64, SHAPE(5),
                        &writer)); /* never finished, so the first file stays */
    OK(reams_writer_write(ctx, writer, head));
    reams_writer_release(writer);
    drop(&all), drop(&head), drop(&tail), drop(&whole);
}

static void read_in_chunks(const reams_context *ctx, const char *path) {
    reams_reader *reader = NULL;
    reams_tensor *part = NULL;
    OK(reams_reader_new(path, &reader));
    CHECK(reams_reader_form(reader)->ndim == 3 && reams_reader_form(reader)->shape[2] == 4);
    OK(reams_reader_read(ctx, reader, LIST(0, 1, 2), LIST(2, 2, 2), &part));
    CHECK(has_shape(part, SHAPE(2, 2, 2)) && holds(ctx, part, VALUES(6, 7, 10, 11, 18, 19, 22, 23)));
    OK(reams_reader_read(ctx, reader, LIST(0, 0, 0), LIST(2, 2, 2), &part));
    CHECK(holds(ctx, part, VALUES(0, 1, 4, 5, 12, 13, 16, 17)));
    drop(&part);
    FAILS(reams_reader_read(ctx, reader, LIST(1, 0, 0), LIST(2, 3, 4), &part),
          "(2, 3, 4) at (1, 0, 0) does not lie within");
    FAILS(reams_reader_read(ctx, reader, LIST(-1, 0, 0), LIST(1, 3, 4), &part), "does not lie within");
    OK(reams_reader_read(ctx, reader, LIST(2, 0, 0), LIST(0, 3, 4), &part));
    CHECK(has_shape(part, SHAPE(0, 3, 4)));
    drop(&part);
    reams_reader_release(reader);
}

static void a_cancelled_save_or_load_leaves_nothing(const reams_context *ctx, const char *path) {
    reams_context *doomed = NULL;
    reams_tensor *a = tensor_of(ctx, REAMS_FLOAT64, SHAPE(1), COUNTING), *loaded = NULL;
    OK(reams_derive(ctx, NULL, &doomed));
    reams_cancel(doomed);
    CHECK(reams_save(doomed, a, path) == REAMS_ERROR_CANCELLED);
    CHECK(reams_load(doomed, path, &loaded) == REAMS_ERROR_CANCELLED && !loaded);
    OK(reams_load(ctx, path, &loaded));
    CHECK(reams_size(loaded) == 24);
    reams_close(doomed);
    drop(&a), drop(&loaded);
}

void run_tests(reams_context *ctx) {
    char folder[] = "/tmp/reams-files-XXXXXX", path[64];
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/a.npy", folder);
    write_in_chunks(ctx, path);
    read_in_chunks(ctx, path);
    a_cancelled_save_or_load_leaves_nothing(ctx, path);
    CHECK(!unlink(path) && !rmdir(folder)); /* so no draft was left */
}
