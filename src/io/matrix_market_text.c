#include "io/matrix_market_text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { LONGEST_LINE = 1 << 16, MOST_INFLATION = 1032 /* of zlib's format */ };

typedef enum field { REAL, DOUBLE, COMPLEX, INTEGER, UNSIGNED, PATTERN } field;
typedef enum symmetry { GENERAL, SYMMETRIC, SKEW, HERMITIAN } symmetry;

typedef union value {
    double part[2];
    int64_t whole;
} value;

typedef struct reader {
    gzFile file;
    int64_t file_bytes; /* or -1 for a pipe */
    char *line, *rest;
    int ending;                  /* the character that ended the line */
    int64_t line_number, listed; /* the entries that the header declares */
    field field;
    symmetry symmetry;
    int64_t line_above, line_below; /* the last lines with an entry above and below the diagonal */
    market_matrix *m;
} reader;

static const char SPACES[] = " \t\f\v", BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

#define malformed(...) fail(REAMS_ERROR_FILE, __VA_ARGS__)

static bool is_whole(field f) { return f == INTEGER || f == UNSIGNED; }

/* ---- Lines and words ---- */

static reams_status system_failure(market_matrix *m, const char *verb) {
    m->system_error = errno;
    return malformed("cannot %s it: %s", verb, strerror(errno));
}

/* Why no more can be read. */
static reams_status check_end(const reader *r) {
    int error = Z_OK;
    gzerror(r->file, &error);
    if (error == Z_ERRNO) return system_failure(r->m, "read");
    if (error == Z_MEM_ERROR) return fail(REAMS_ERROR_MEMORY, "out of host memory");
    return error == Z_OK ? REAMS_OK
                         : malformed("its gzip data is %s", error == Z_BUF_ERROR ? "cut short" : "damaged");
}

/* A line ends in LF, CRLF or CR. At the end of the file, `rest` is NULL. */
static reams_status read_line(reader *r) {
    int length = 0, c = gzgetc(r->file);
    if (c == '\n' && r->ending == '\r') c = gzgetc(r->file);
    r->rest = c == EOF ? NULL : r->line, r->line_number += c != EOF;
    for (; c != EOF && c != '\n' && c != '\r'; c = gzgetc(r->file)) {
        if (!c)
            return malformed(
                "it holds a zero byte, so it is binary, UTF-16 or compressed by other than gzip");
        if (length == LONGEST_LINE) return malformed("it is longer than the limit of %d bytes", LONGEST_LINE);
        if (c == 0xA0 && length && r->line[length - 1] == '\xC2') length--, c = ' '; /* a no-break space */
        r->line[length++] = (char)c;
    }
    r->line[length] = 0, r->ending = c;
    return c == EOF ? check_end(r) : REAMS_OK;
}

/* Moves to the next line that is neither blank nor, if `skip_comments`, a comment. */
static reams_status next_line(reader *r, bool skip_comments) {
    for (;;) {
        TRY(read_line(r));
        if (!r->rest) return REAMS_OK;
        if (r->line_number == 1 && !strncmp(r->line, BYTE_ORDER_MARK, 3)) r->rest += 3;
        r->rest += strspn(r->rest, SPACES);
        if (*r->rest && !(skip_comments && *r->rest == '%')) return REAMS_OK;
    }
}

static reams_status next_word(reader *r, const char *what, char **word) {
    *word = strtok_r(r->rest, SPACES, &r->rest);
    return *word ? REAMS_OK : malformed("%s is missing", what);
}

static reams_status end_line(reader *r, const char *after) {
    const char *word = strtok_r(r->rest, SPACES, &r->rest);
    return !word || *word == '%' ? REAMS_OK : malformed("unexpected \"%.40s\" after %s", word, after);
}

static reams_status read_choice(reader *r, const char *what, const char *const *choices, int *choice) {
    char *word = NULL, known[128] = "";
    TRY(next_word(r, what, &word));
    for (*choice = 0; choices[*choice]; ++*choice) {
        if (!strcasecmp(word, choices[*choice])) return REAMS_OK;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s",
                 *choice == 0           ? ""
                 : choices[*choice + 1] ? ", "
                                        : " or ",
                 choices[*choice]);
    }
    return malformed("%s must be %s, got \"%.40s\"", what, known, word);
}

/* Whether the word is a number, perhaps with Fortran's exponent D. */
static bool parse_real(char *word, double *out) {
    char *end = NULL;
    *out = strtod(word, &end);
    if (end > word && (*end == 'D' || *end == 'd')) {
        char *letter = end, kept = *letter;
        *letter = 'e', *out = strtod(word, &end), *letter = kept;
    }
    return !*end;
}

/* Programs that know only floating numbers write 3 as 3.0e+00. */
static reams_status read_integer(reader *r, const char *what, int64_t least, int64_t most, int64_t *out) {
    char *word = NULL, *end = NULL;
    double real = 0;
    TRY(next_word(r, what, &word));
    errno = 0, *out = strtoll(word, &end, 10);
    bool fits = !errno;
    if (*end) {
        if (!parse_real(word, &real) || real != floor(real))
            return malformed("%s must be a whole number, got \"%.40s\"", what, word);
        fits = fabs(real) < 0x1p63;
        bool has_all_digits = *end == '.' && !end[1 + strspn(end + 1, "0")]; /* which float64 may not hold */
        if (fits && !has_all_digits) *out = (int64_t)real;
    }
    if (fits && *out >= least && *out <= most) return REAMS_OK;
    return malformed("%s must be from %" PRId64 " to %" PRId64 ", got %.40s", what, least, most, word);
}

static reams_status read_real(reader *r, const char *what, double *out) {
    char *word = NULL;
    TRY(next_word(r, what, &word));
    return parse_real(word, out) ? REAMS_OK : malformed("%s must be a number, got \"%.40s\"", what, word);
}

/* ---- The header ---- */

static reams_status read_banner(reader *r) {
    static const char *const
        banners[] = {"%%MatrixMarket", "%MatrixMarket", NULL},
        *const objects[] = {"matrix", NULL}, *const formats[] = {"coordinate", "array", NULL},
        *const fields[] = {"real", "double", "complex", "integer", "unsigned-integer", "pattern", NULL},
        *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian", NULL};
    int choice = 0;
    TRY(next_line(r, false));
    if (!r->rest) return malformed("it is empty, not a Matrix Market file");
    TRY(read_choice(r, "the first word", banners, &choice));
    TRY(read_choice(r, "the object", objects, &choice));
    TRY(read_choice(r, "the format", formats, &choice));
    r->m->is_array = choice;
    TRY(read_choice(r, "the field", fields, &choice));
    r->field = (field)choice;
    TRY(read_choice(r, "the symmetry", symmetries, &choice));
    r->symmetry = (symmetry)choice;
    r->m->dtype = r->field == COMPLEX ? REAMS_COMPLEX128 : is_whole(r->field) ? REAMS_INT64 : REAMS_FLOAT64;
    if (r->m->is_array && r->field == PATTERN) return malformed("an array cannot be a pattern");
    return end_line(r, "the symmetry");
}

static reams_status read_sizes(reader *r) {
    const int64_t most = (int64_t)1 << 48;
    market_matrix *m = r->m;
    TRY(next_line(r, true));
    if (!r->rest) return malformed("it ends before the line of sizes");
    TRY(read_integer(r, "the number of rows", 0, most, &m->rows));
    TRY(read_integer(r, "the number of columns", 0, most, &m->cols));
    if (!m->is_array) TRY(read_integer(r, "the number of entries", 0, most, &r->listed));
    TRY(end_line(r, "the sizes"));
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

/* Each word takes a digit and a space. A pipe's length shows only in the reading. */
static reams_status check_length(const reader *r) {
    if (r->file_bytes < 0) return REAMS_OK;
    int words = (r->m->is_array ? 0 : 2) + (r->field == PATTERN ? 0 : r->field == COMPLEX ? 2 : 1);
    bool is_plain = gzdirect(r->file);
    int64_t left = r->file_bytes - (is_plain ? gztell(r->file) : 0);
    if ((2 * words * r->listed - 1) / (is_plain ? 1 : MOST_INFLATION) <= left) return REAMS_OK;
    return malformed("it declares %" PRId64 " entries, more than the %" PRId64 " bytes that follow can hold",
                     r->listed, left);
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
    *(row < col ? &r->line_above : &r->line_below) = r->line_number;
    if (!r->line_above || !r->line_below) return REAMS_OK;
    return malformed("this entry and that of line %" PRId64
                     " lie on opposite sides of the diagonal: list one "
                     "triangle, or declare the matrix general",
                     smaller(r->line_above, r->line_below));
}

static reams_status read_entry(reader *r, int64_t row, int64_t col) {
    value v = {{1, 0}};
    if (!r->m->is_array) {
        TRY(read_integer(r, "the row", 1, r->m->rows, &row));
        TRY(read_integer(r, "the column", 1, r->m->cols, &col));
        row--, col--;
    }
    if (is_whole(r->field))
        TRY(read_integer(r, "the value", r->field == UNSIGNED ? 0 : -INT64_MAX, INT64_MAX, &v.whole));
    if (r->field <= COMPLEX) TRY(read_real(r, "the value", &v.part[0]));
    if (r->field == COMPLEX) TRY(read_real(r, "the imaginary part", &v.part[1]));
    append(r->m, row, col, v);
    if (r->symmetry != GENERAL && row != col) {
        TRY(check_triangle(r, row, col));
        append(r->m, col, row, mirrored(r, v));
    }
    return end_line(r, "the entry");
}

/* An array goes down each column, from the first row that its symmetry does not imply. */
static int64_t first_row(const reader *r, int64_t col) {
    return r->symmetry == GENERAL ? 0 : r->symmetry == SKEW ? col + 1 : col;
}

static reams_status read_entries(reader *r) {
    for (int64_t k = 0, col = 0, row = first_row(r, 0); k < r->listed; k++) {
        TRY(next_line(r, true));
        if (!r->rest)
            return malformed("it ends after %" PRId64 " of the %" PRId64 " entries declared", k, r->listed);
        TRY(read_entry(r, row, col));
        if (++row == r->m->rows) row = first_row(r, ++col);
    }
    TRY(next_line(r, true));
    return r->rest ? malformed("more follows the %" PRId64 " entries declared", r->listed) : REAMS_OK;
}

static reams_status open_file(reader *r, const char *path) {
    struct stat about;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return system_failure(r->m, "open");
    r->file_bytes = fstat(file, &about) == 0 && S_ISREG(about.st_mode) ? about.st_size : -1;
    r->file = gzdopen(file, "rb"); /* which passes any other file through */
    return r->file ? REAMS_OK : (close(file), fail(REAMS_ERROR_MEMORY, "out of host memory"));
}

static reams_status read_all(reader *r, const char *path) {
    TRY(open_file(r, path));
    r->line = host_buffer(LONGEST_LINE + 1);
    if (!r->line) return REAMS_ERROR_MEMORY;
    TRY(read_banner(r));
    TRY(read_sizes(r));
    TRY(check_length(r));
    TRY(make_room(r));
    return read_entries(r);
}

reams_status parse_matrix_market(const char *path, market_matrix *m) {
    *m = (market_matrix){0};
    reader r = {.m = m};
    /* The caller's locale might want a decimal comma, or have its own idea of a small I. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return fail(REAMS_ERROR_MEMORY, "out of host memory");
    locale_t callers = uselocale(plain);
    reams_status status = read_all(&r, path);
    uselocale(callers), freelocale(plain), free(r.line), gzclose_r(r.file);
    if (status != REAMS_OK && r.line_number)
        set_message("line %" PRId64 ": %s", r.line_number, reams_last_error());
    return status;
}

void free_market_matrix(market_matrix *m) { free(m->row_of), free(m->col_of), free(m->values); }
