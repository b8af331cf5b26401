#include "io/problems/bal.h"

enum { CAMERA_SIZE = 9, POINT_SIZE = 3 };

typedef struct bundle {
    int64_t camera_count, point_count, observation_count;
    growing cameras, points, camera_of, point_of, pixels;
} bundle;

static reams_status read_counts(text_reader *t, bundle *b) {
    TRY(next_integer(t, "the number of cameras", 1, INT32_MAX, &b->camera_count));
    TRY(next_integer(t, "the number of points", 1, INT32_MAX, &b->point_count));
    TRY(next_integer(t, "the number of observations", 1, INT32_MAX, &b->observation_count));
    TRY(end_line(t, "the three counts of a BAL file"));
    const int64_t numbers =
        4 * b->observation_count + CAMERA_SIZE * b->camera_count + POINT_SIZE * b->point_count;
    return check_room_left(t, numbers, numbers, "numbers");
}

static reams_status ends_early(int64_t found, int64_t declared, const char *things) {
    return malformed("it ends after %" PRId64 " of the %" PRId64 " %s declared", found, declared, things);
}

static reams_status read_observation(problem_reader *r, bundle *b) {
    int64_t camera = 0, point = 0;
    double pixel[2];
    TRY(next_integer(&r->text, "an observation's camera", 0, b->camera_count - 1, &camera));
    TRY(next_integer(&r->text, "an observation's point", 0, b->point_count - 1, &point));
    TRY(next_finite(r, "an observation's x", &pixel[0]));
    TRY(next_finite(r, "an observation's y", &pixel[1]));
    TRY(APPEND(&b->camera_of, (int32_t){(int32_t)camera}));
    TRY(APPEND(&b->point_of, (int32_t){(int32_t)point}));
    TRY(APPEND(&b->pixels, pixel));
    return end_line(&r->text, "the observation");
}

/* Files have a number, a triple or a whole block on each line. */
static reams_status read_blocks(problem_reader *r, int64_t count, int size, const char *things,
                                const char *what, growing *values) {
    for (int64_t k = 0; k < count * size; k++) {
        double value = 0;
        if (!has_word(&r->text)) TRY(next_record(r));
        if (!r->text.rest) return ends_early(k / size, count, things);
        TRY(next_variable(r, what, &value));
        TRY(APPEND(values, value));
    }
    return REAMS_OK;
}

static reams_status read_bundle(problem_reader *r, bundle *b) {
    TRY(read_counts(&r->text, b));
    for (int64_t k = 0; k < b->observation_count; k++) {
        TRY(next_record(r));
        if (!r->text.rest) return ends_early(k, b->observation_count, "observations");
        TRY(read_observation(r, b));
    }
    TRY(read_blocks(r, b->camera_count, CAMERA_SIZE, "cameras", "a camera's parameter", &b->cameras));
    TRY(read_blocks(r, b->point_count, POINT_SIZE, "points", "a point's coordinate", &b->points));
    if (!has_word(&r->text)) TRY(next_record(r));
    if (r->text.rest) return malformed("more follows the %" PRId64 " points declared", b->point_count);

    reams_problem_file *out = &r->file->contents;
    out->format = REAMS_BAL;
    TRY(hand_over(r, &b->cameras, REAMS_FLOAT64, 2, CAMERA_SIZE, &out->cameras));
    TRY(hand_over(r, &b->points, REAMS_FLOAT64, 2, POINT_SIZE, &out->points));
    TRY(hand_over(r, &b->camera_of, REAMS_INT32, 1, 1, &out->camera_of));
    TRY(hand_over(r, &b->point_of, REAMS_INT32, 1, 1, &out->point_of));
    return hand_over(r, &b->pixels, REAMS_FLOAT64, 2, 2, &out->pixels);
}

reams_status read_bal(problem_reader *r) {
    bundle b = {0};
    reams_status status = read_bundle(r, &b);
    free(b.cameras.data), free(b.points.data), free(b.camera_of.data), free(b.point_of.data),
        free(b.pixels.data);
    return status;
}
