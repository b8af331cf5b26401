#include "io/problems/g2o.h"

#include "io/problems/information.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

enum { LARGEST_POSE = 7 };

typedef struct space {
    reams_problem_format format;
    const char *vertex_tag, *edge_tag;
    int size, freedom;
    const char *names[LARGEST_POSE];
} space;

static const space SPACES[] = {
    {REAMS_G2O_2D, "VERTEX_SE2", "EDGE_SE2", 3, 3, {"x", "y", "the angle"}},
    {REAMS_G2O_3D, "VERTEX_SE3:QUAT", "EDGE_SE3:QUAT", 7, 6, {"x", "y", "z", "qx", "qy", "qz", "qw"}}};

typedef struct mention {
    int64_t id, line;
} mention;

typedef struct vertex {
    mention name;
    int64_t first_word;
    double pose[LARGEST_POSE];
    int32_t leader; /* an earlier vertex of its connected part, or itself */
    bool is_fixed, has_fixed_part;
} vertex;

/* Lines come in any order, so ids are looked up once all have been read. */
typedef struct pose_graph {
    const space *space;
    growing vertices, edge_ends, fixes;
    growing poses, fixed, ends[2], measured, weights;
} pose_graph;

/* ---- Lines ---- */

static reams_status read_id(problem_reader *r, const char *what, mention *out) {
    out->line = r->text.line_number;
    return next_integer(&r->text, what, INT64_MIN, INT64_MAX, &out->id);
}

static reams_status read_pose(problem_reader *r, const space *s, bool is_variable, double *pose) {
    for (int k = 0; k < s->size; k++)
        TRY((is_variable ? next_variable : next_finite)(r, s->names[k], &pose[k]));
    if (s->format == REAMS_G2O_2D) return REAMS_OK;
    const double length = hypot(hypot(pose[3], pose[4]), hypot(pose[5], pose[6]));
    if (!isnormal(length)) return malformed("a quaternion of length %g is no rotation", length);
    for (int k = 3; k < 7; k++) pose[k] /= length;
    return REAMS_OK;
}

static reams_status read_vertex(problem_reader *r, pose_graph *g) {
    vertex v = {.first_word = COUNT_IN(&r->file->words, variable_word)};
    if (COUNT_IN(&g->vertices, vertex) == INT32_MAX) return malformed("there are too many vertices");
    TRY(read_id(r, "the id", &v.name));
    TRY(read_pose(r, g->space, true, v.pose));
    TRY(end_line(&r->text, "the pose"));
    return APPEND(&g->vertices, v);
}

static reams_status read_edge(problem_reader *r, pose_graph *g) {
    const int n = g->space->freedom, entries = n * (n + 1) / 2;
    mention ends[2];
    double pose[LARGEST_POSE] = {0}, information[MOST_FREEDOM * MOST_FREEDOM],
           root[MOST_FREEDOM * MOST_FREEDOM];
    TRY(read_id(r, "the first id", &ends[0]));
    TRY(read_id(r, "the second id", &ends[1]));
    TRY(read_pose(r, g->space, false, pose));
    for (int k = 0; k < entries; k++) {
        if (!has_word(&r->text))
            return malformed("the information matrix has %d of the %d entries of its upper triangle", k,
                             entries);
        TRY(next_finite(r, "an entry of the information matrix", &information[k]));
    }
    TRY(end_line(&r->text, "the upper triangle of the information matrix"));
    if (!information_root(n, information, root))
        return malformed(
            "the information matrix is not positive semidefinite; give its upper triangle by rows");
    TRY(APPEND(&g->edge_ends, ends));
    TRY(append_bytes(&g->measured, pose, g->space->size * (int64_t)sizeof *pose));
    return append_bytes(&g->weights, root, (int64_t)sizeof *root * n * n);
}

static reams_status read_fix(problem_reader *r, pose_graph *g) {
    do {
        mention name;
        TRY(read_id(r, "the id", &name));
        TRY(APPEND(&g->fixes, name));
    } while (has_word(&r->text));
    return REAMS_OK;
}

/* What cannot be a tag is more likely the rest of a broken line, or a whole one with other separators. */
static reams_status note_unknown(problem_reader *r, const char *word) {
    reams_problem_file *file = &r->file->contents;
    const bool is_edge = !strncasecmp(word, "EDGE", 4),
               is_data = is_edge || !strncasecmp(word, "VERTEX", 6) || !strncmp(word, "FIX", 3);
    if (isdigit((unsigned char)word[strspn(word, "+-.")]) || (is_data && strpbrk(word, ",;|")))
        return malformed("it must begin with a tag such as EDGE_SE2 and a space, got \"%.40s\"", word);
    struct reams_unknown_lines *kind = is_edge ? &file->unknown_edges : &file->unknown_others;
    if (kind->count++) return REAMS_OK;
    kind->first_line = r->text.line_number;
    snprintf(kind->first_word, sizeof kind->first_word, "%s", word);
    return REAMS_OK;
}

static reams_status read_record(problem_reader *r, pose_graph *g) {
    char *tag = NULL;
    TRY(next_word(&r->text, "the tag", &tag));
    if (!strcasecmp(tag, "FIX")) return read_fix(r, g);
    for (const space *s = SPACES; s < SPACES + COUNT_OF(SPACES); s++) {
        const bool is_vertex = !strcasecmp(tag, s->vertex_tag);
        if (!is_vertex && strcasecmp(tag, s->edge_tag)) continue;
        if (g->space && g->space != s) return malformed("%s mixes 2D and 3D poses in one file", tag);
        g->space = s;
        return is_vertex ? read_vertex(r, g) : read_edge(r, g);
    }
    return note_unknown(r, tag);
}

/* ---- The graph ---- */

static int by_id(const void *a, const void *b) {
    const int64_t x = ((const mention *)a)->id, y = ((const mention *)b)->id;
    return (x > y) - (x < y);
}

static reams_status sort_vertices(problem_reader *r, pose_graph *g) {
    vertex *v = g->vertices.data;
    variable_word *words = r->file->words.data;
    const int32_t count = (int32_t)COUNT_IN(&g->vertices, vertex), size = g->space->size;
    if (count) qsort(v, (size_t)count, sizeof *v, by_id);
    for (int32_t k = 0; k < count; k++) {
        if (k && v[k].name.id == v[k - 1].name.id) {
            r->text.line_number = larger(v[k].name.line, v[k - 1].name.line);
            return malformed("vertex %" PRId64 " is already on line %" PRId64, v[k].name.id,
                             smaller(v[k].name.line, v[k - 1].name.line));
        }
        v[k].leader = k;
        for (int j = 0; j < size; j++) words[v[k].first_word + j].index = (int64_t)k * size + j;
        TRY(append_bytes(&g->poses, v[k].pose, size * (int64_t)sizeof(double)));
    }
    return REAMS_OK;
}

static reams_status find_vertex(problem_reader *r, const pose_graph *g, const mention *name, int32_t *out) {
    const vertex *all = g->vertices.data;
    const vertex *found =
        all ? bsearch(name, all, (size_t)COUNT_IN(&g->vertices, vertex), sizeof *all, by_id) : NULL;
    if (found) return *out = (int32_t)(found - all), REAMS_OK;
    r->text.line_number = name->line;
    return malformed("there is no %s line for vertex %" PRId64, g->space->vertex_tag, name->id);
}

static int32_t first_of_part(vertex *v, int32_t k) {
    for (; v[k].leader != k; k = v[k].leader) v[k].leader = v[v[k].leader].leader;
    return k;
}

static reams_status join_edges(problem_reader *r, pose_graph *g) {
    vertex *v = g->vertices.data;
    for (int64_t k = 0; k < COUNT_IN(&g->edge_ends, mention); k += 2) {
        int32_t ends[2];
        for (int end = 0; end < 2; end++) {
            TRY(find_vertex(r, g, (const mention *)g->edge_ends.data + k + end, &ends[end]));
            TRY(APPEND(&g->ends[end], ends[end]));
        }
        const int32_t a = first_of_part(v, ends[0]), b = first_of_part(v, ends[1]);
        v[larger(a, b)].leader = (int32_t)smaller(a, b);
    }
    return REAMS_OK;
}

/* Edges are relative, so a connected part could otherwise drift as a whole. */
static reams_status fix_each_part(problem_reader *r, pose_graph *g) {
    vertex *v = g->vertices.data;
    for (int64_t k = 0; k < COUNT_IN(&g->fixes, mention); k++) {
        int32_t at = 0;
        TRY(find_vertex(r, g, (const mention *)g->fixes.data + k, &at));
        v[at].is_fixed = v[first_of_part(v, at)].has_fixed_part = true;
    }
    for (int32_t k = 0; k < COUNT_IN(&g->vertices, vertex); k++)
        TRY(APPEND(&g->fixed, (int32_t){v[k].is_fixed || (v[k].leader == k && !v[k].has_fixed_part)}));
    return REAMS_OK;
}

static reams_status refuse_without_edges(problem_reader *r, const pose_graph *g) {
    const reams_problem_file *file = &r->file->contents;
    const struct reams_unknown_lines *odd =
        file->unknown_edges.count ? &file->unknown_edges : &file->unknown_others;
    const bool is_named = odd->count && (!g->space || file->unknown_edges.count);
    r->text.line_number = is_named ? odd->first_line : 0;
    if (!is_named)
        return malformed("it has no EDGE_SE2 or EDGE_SE3:QUAT line, so there is nothing to optimise");
    return malformed("\"%s\" is not known, and the file has neither BAL's three counts at its start nor an "
                     "EDGE_SE2 or EDGE_SE3:QUAT line",
                     odd->first_word);
}

static reams_status read_graph(problem_reader *r, pose_graph *g) {
    while (r->text.rest) {
        TRY(read_record(r, g));
        TRY(next_record(r));
    }
    if (!g->space || !g->edge_ends.bytes) return refuse_without_edges(r, g);
    TRY(sort_vertices(r, g));
    TRY(join_edges(r, g));
    TRY(fix_each_part(r, g));

    reams_problem_file *out = &r->file->contents;
    out->format = g->space->format;
    TRY(hand_over(r, &g->poses, REAMS_FLOAT64, 2, g->space->size, &out->poses));
    TRY(hand_over(r, &g->fixed, REAMS_INT32, 1, 1, &out->fixed));
    TRY(hand_over(r, &g->ends[0], REAMS_INT32, 1, 1, &out->from));
    TRY(hand_over(r, &g->ends[1], REAMS_INT32, 1, 1, &out->to));
    TRY(hand_over(r, &g->measured, REAMS_FLOAT64, 2, g->space->size, &out->measured));
    return hand_over(r, &g->weights, REAMS_FLOAT64, 3, g->space->freedom, &out->weights);
}

reams_status read_g2o(problem_reader *r) {
    pose_graph g = {0};
    reams_status status = read_graph(r, &g);
    free(g.vertices.data), free(g.edge_ends.data), free(g.fixes.data), free(g.poses.data), free(g.fixed.data);
    free(g.ends[0].data), free(g.ends[1].data), free(g.measured.data), free(g.weights.data);
    return status;
}
