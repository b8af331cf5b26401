#include "io/matrix_market_text.h"

#include "io/text.h"

typedef enum field { REAL, DOUBLE, COMPLEX, INTEGER, UNSIGNED, PATTERN } field;
typedef enum symmetry { GENERAL, SYMMETRIC, SKEW, HERMITIAN } symmetry;

typedef union value {
    double part[2];
    int64_t whole;
} value;

typedef struct reader {
    text_reader *text;
    int64_t listed; /* the entries that the header declares */
    field field;
    symmetry symmetry;
    int64_t line_above, line_below; /* the last lines with an entry above and below the diagonal */
    market_matrix *m;
} reader;

static bool is_whole(field f) { return f == INTEGER || f == UNSIGNED; }

/* ---- The header ---- */

static reams_status read_banner(reader *r) {
    static const char *const
        banners[] = {"%%MatrixMarket", "%MatrixMarket", NULL},
        *const objects[] = {"matrix", NULL}, *const formats[] = {"coordinate", "array", NULL},
        *const fields[] = {"real", "double", "complex", "integer", "unsigned-integer", "pattern", NULL},
        *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian", NULL};
    int choice = 0;
    TRY(next_line(r->text, false));
    if (!r->text->rest) return malformed("it is empty, not a Matrix Market file");
    TRY(next_choice(r->text, "the first word", banners, &choice));
    TRY(next_choice(r->text, "the object", objects, &choice));
    TRY(next_choice(r->text, "the format", formats, &choice));
    r->m->is_array = choice;
    TRY(next_choice(r->text, "the field", fields, &choice));
    r->field = (field)choice;
    TRY(next_choice(r->text, "the symmetry", symmetries, &choice));
    r->symmetry = (symmetry)choice;
    r->m->dtype = r->field == COMPLEX ? REAMS_COMPLEX128 : is_whole(r->field) ? REAMS_INT64 : REAMS_FLOAT64;
    if (r->m->is_array && r->field == PATTERN) return malformed("an array cannot be a pattern");
    return end_line(r->text, "the symmetry");
}

static reams_status read_sizes(reader *r) {
    const int64_t most = (int64_t)1 << 48;
    market_matrix *m = r->m;
    TRY(next_line(r->text, true));
    if (!r->text->rest) return malformed("it ends before the line of sizes");
    TRY(next_integer(r->text, "the number of rows", 0, most, &m->rows));
    TRY(next_integer(r->text, "the number of columns", 0, most, &m->cols));
    if (!m->is_array) TRY(next_integer(r->text, "the number of entries", 0, most, &r->listed));
    TRY(end_line(r->text, "the sizes"));
    if (r->symmetry != GENERAL && m->rows != m->cols)
        return malformed("a matrix with a symmetry must be square, got %" PRId64 " x %" PRId64, m->rows,
                         m->cols);
    if (!m->is_array) return REAMS_OK;
    if (m->cols && m->rows > most / m->cols)
        return malformed("an array of %" PRId64 " x %" PRId64 " is more than a file can hold", m->rows,
                         m->cols);
    r->listed =
        r->symmetry == GENERAL ? m->rows * m->cols : m->rows * (m->rows + (r->symmetry == SKEW ? -1 : 1)) / 2;
    return REAMS_OK;
}

/* ---- Entries ---- */

static reams_status make_room(const reader *r) {
    market_matrix *m = r->m;
    int64_t most = r->listed * (r->symmetry == GENERAL ? 1 : 2);
    m->row_of = host_buffer(most * (int64_t)sizeof(int64_t));
    m->col_of = m->row_of ? host_buffer(most * (int64_t)sizeof(int64_t)) : NULL;
    m->values = m->col_of ? host_buffer(most * reams_dtype_size(m->dtype)) : NULL;
    return m->values ? REAMS_OK : REAMS_ERROR_MEMORY;
}

static void append(market_matrix *m, int64_t row, int64_t col, value v) {
    int64_t bytes = reams_dtype_size(m->dtype);
    m->row_of[m->count] = row, m->col_of[m->count] = col;
    memcpy(m->values + bytes * m->count++, &v, (size_t)bytes);
}

static value mirrored(const reader *r, value v) {
    if (is_whole(r->field)) return (value){.whole = r->symmetry == SKEW ? -v.whole : v.whole};
    return (value){
        {r->symmetry == SKEW ? -v.part[0] : v.part[0], r->symmetry == SYMMETRIC ? v.part[1] : -v.part[1]}};
}

/* Either triangle will do. With both, mirroring would double the entries or make some up. */
static reams_status check_triangle(reader *r, int64_t row, int64_t col) {
    *(row < col ? &r->line_above : &r->line_below) = r->text->line_number;
    if (!r->line_above || !r->line_below) return REAMS_OK;
    return malformed("this entry and that of line %" PRId64
                     " lie on opposite sides of the diagonal: list one "
                     "triangle, or declare the matrix general",
                     smaller(r->line_above, r->line_below));
}

static reams_status read_entry(reader *r, int64_t row, int64_t col) {
    value v = {{1, 0}};
    if (!r->m->is_array) {
        TRY(next_integer(r->text, "the row", 1, r->m->rows, &row));
        TRY(next_integer(r->text, "the column", 1, r->m->cols, &col));
        row--, col--;
    }
    if (is_whole(r->field))
        TRY(next_integer(r->text, "the value", r->field == UNSIGNED ? 0 : -INT64_MAX, INT64_MAX, &v.whole));
    if (r->field <= COMPLEX) TRY(next_real(r->text, "the value", &v.part[0]));
    if (r->field == COMPLEX) TRY(next_real(r->text, "the imaginary part", &v.part[1]));
    append(r->m, row, col, v);
    if (r->symmetry != GENERAL && row != col) {
        TRY(check_triangle(r, row, col));
        append(r->m, col, row, mirrored(r, v));
    }
    return end_line(r->text, "the entry");
}

/* An array goes down each column, from the first row that its symmetry does not imply. */
static int64_t first_row(const reader *r, int64_t col) {
    return r->symmetry == GENERAL ? 0 : r->symmetry == SKEW ? col + 1 : col;
}

static reams_status read_entries(reader *r) {
    for (int64_t k = 0, col = 0, row = first_row(r, 0); k < r->listed; k++) {
        TRY(next_line(r->text, true));
        if (!r->text->rest)
            return malformed("it ends after %" PRId64 " of the %" PRId64 " entries declared", k, r->listed);
        TRY(read_entry(r, row, col));
        if (++row == r->m->rows) row = first_row(r, ++col);
    }
    TRY(next_line(r->text, true));
    return r->text->rest ? malformed("more follows the %" PRId64 " entries declared", r->listed) : REAMS_OK;
}

static reams_status read_all(void *argument) {
    reader *r = argument;
    TRY(read_banner(r));
    TRY(read_sizes(r));
    int words = (r->m->is_array ? 0 : 2) + (r->field == PATTERN ? 0 : r->field == COMPLEX ? 2 : 1);
    TRY(check_room_left(r->text, words * r->listed, r->listed, "entries"));
    TRY(make_room(r));
    return read_entries(r);
}

reams_status parse_matrix_market(const char *path, market_matrix *m) {
    *m = (market_matrix){0};
    text_reader text = {.comment_marks = "%"};
    reams_status status = read_text(&text, path, read_all, &(reader){&text, .m = m});
    m->system_error = text.system_error;
    return status;
}

void free_market_matrix(market_matrix *m) { free(m->row_of), free(m->col_of), free(m->values); }
