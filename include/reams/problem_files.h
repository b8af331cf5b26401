/* Bundle adjustments in BAL files and pose graphs in g2o files. docs/command.md has the formats and their
 * residuals. The rules of reams.h hold here too. */
#ifndef REAMS_PROBLEM_FILES_H
#define REAMS_PROBLEM_FILES_H

#include <reams.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef int32_t reams_problem_format;
enum { REAMS_BAL = 0, REAMS_G2O_2D = 1, REAMS_G2O_3D = 2 };

/* Its tensors are row-major, on the host, and float64 but for the int32 indices and flags. Those of the other
 * format are NULL. They belong to the file: retain what must outlast it, and write none. */
typedef struct reams_problem_file {
    reams_problem_format format;

    /* BAL. */
    reams_tensor *cameras;              /* (cameras, 9): a rotation vector, a translation, f, k1 and k2 */
    reams_tensor *points;               /* (points, 3) */
    reams_tensor *camera_of, *point_of; /* (observations) */
    reams_tensor *pixels;               /* (observations, 2) */

    /* g2o. A pose is x, y and an angle; or x, y, z and a quaternion x, y, z, w, which is normalised. */
    reams_tensor *poses;     /* (vertices, 3 or 7), in the order of their ids */
    reams_tensor *fixed;     /* (vertices): those in FIX lines, and the first of each part that has none */
    reams_tensor *from, *to; /* (edges): rows of `poses` */
    reams_tensor *measured;  /* (edges, 3 or 7): the pose `to`, as seen from the pose `from` */
    reams_tensor *weights;   /* (edges, 3 or 6, 3 or 6): a W whose W'W is the information matrix */

    /* g2o's lines of other kinds. Without those that begin with EDGE, the problem is not the whole file's. */
    struct reams_unknown_lines {
        int64_t count, first_line;
        char first_word[48];
    } unknown_edges, unknown_others;
} reams_problem_file;

/* Reads either format, plain or gzipped, and keeps its text. An error names its line. After REAMS_ERROR_FILE,
 * errno has the system's cause, or 0 if the contents are at fault. */
reams_status reams_load_problem_file(const reams_context *ctx, const char *path, reams_problem_file **out);
void reams_problem_file_release(reams_problem_file *file);

/* Writes the text again, whole or not at all, and gzipped if the path ends in ".gz". Only the numbers that
 * have changed are replaced, with 17 digits. `values` has the new cameras and points, or the new poses, of
 * any real type and on any device. They must be finite. */
reams_status reams_save_problem_file(const reams_context *ctx, const reams_problem_file *file,
                                     const reams_tensor *const *values, const char *path);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
