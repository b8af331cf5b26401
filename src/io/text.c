#include "io/text.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_LINE = 1 << 16, MOST_INFLATION = 1032 /* of zlib's format */ };

static const char SPACES[] = " \t\f\v", BYTE_ORDER_MARK[] = "\xEF\xBB\xBF", NO_BREAK_SPACE[] = "\xC2\xA0";

/* ---- Lines ---- */

static reams_status system_failure(text_reader *t, const char *verb) {
    t->system_error = errno;
    return malformed("cannot %s it: %s", verb, strerror(errno));
}

/* Why no more can be read. */
static reams_status check_end(text_reader *t) {
    int error = Z_OK;
    gzerror(t->file, &error);
    if (error == Z_ERRNO) return system_failure(t, "read");
    if (error == Z_MEM_ERROR) return fail(REAMS_ERROR_MEMORY, "out of host memory");
    return error == Z_OK ? REAMS_OK
                         : malformed("its gzip data is %s", error == Z_BUF_ERROR ? "cut short" : "damaged");
}

/* A line ends in LF, CRLF or CR. */
static reams_status read_line(text_reader *t) {
    int length = 0, c = gzgetc(t->file);
    if (c == '\n' && t->ending == '\r') {
        if (t->transcript) TRY(append_bytes(t->transcript, "\n", 1));
        c = gzgetc(t->file);
    }
    t->rest = c == EOF ? NULL : t->line, t->line_number += c != EOF;
    for (; c != EOF && c != '\n' && c != '\r'; c = gzgetc(t->file)) {
        if (!c)
            return malformed(
                "it holds a zero byte, so it is binary, UTF-16 or compressed by other than gzip");
        if (length == LONGEST_LINE) return malformed("it is longer than the limit of %d bytes", LONGEST_LINE);
        t->line[length++] = (char)c;
    }
    t->line[length] = (char)c, t->ending = c;
    if (t->transcript) {
        t->line_start = t->transcript->bytes;
        TRY(append_bytes(t->transcript, t->line, length + (c != EOF)));
    }
    t->line[length] = 0;
    for (char *at = t->line; (at = strstr(at, NO_BREAK_SPACE));) at[0] = at[1] = ' ';
    return c == EOF ? check_end(t) : REAMS_OK;
}

reams_status next_line(text_reader *t, bool skip_comments) {
    for (;;) {
        TRY(read_line(t));
        if (!t->rest) return REAMS_OK;
        if (!strncmp(t->line, BYTE_ORDER_MARK, 3)) t->rest += 3; /* also where files were joined */
        t->rest += strspn(t->rest, SPACES);
        if (skip_comments ? has_word(t) : *t->rest) return REAMS_OK;
    }
}

/* Each word takes a digit and a space. A pipe's length shows only in the reading. */
reams_status check_room_left(const text_reader *t, int64_t words, int64_t count, const char *things) {
    if (t->file_bytes < 0) return REAMS_OK;
    bool is_plain = gzdirect(t->file);
    int64_t left = t->file_bytes - (is_plain ? gztell(t->file) : 0);
    if ((2 * words - 1) / (is_plain ? 1 : MOST_INFLATION) <= left) return REAMS_OK;
    return malformed("it declares %" PRId64 " %s, more than the %" PRId64 " bytes that follow can hold",
                     count, things, left);
}

/* ---- Words ---- */

bool has_word(text_reader *t) {
    t->rest += strspn(t->rest, SPACES);
    return !strchr(t->comment_marks, *t->rest);
}

reams_status next_word(text_reader *t, const char *what, char **word) {
    *word = strtok_r(t->rest, SPACES, &t->rest);
    return *word ? REAMS_OK : malformed("%s is missing", what);
}

reams_status end_line(text_reader *t, const char *after) {
    if (!has_word(t)) return REAMS_OK;
    return malformed("unexpected \"%.40s\" after %s", strtok_r(t->rest, SPACES, &t->rest), after);
}

reams_status next_choice(text_reader *t, const char *what, const char *const *choices, int *choice) {
    char *word = NULL, known[128] = "";
    TRY(next_word(t, what, &word));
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
reams_status next_integer(text_reader *t, const char *what, int64_t least, int64_t most, int64_t *out) {
    char *word = NULL, *end = NULL;
    double real = 0;
    TRY(next_word(t, what, &word));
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

reams_status next_real(text_reader *t, const char *what, double *out) {
    char *word = NULL;
    TRY(next_word(t, what, &word));
    return parse_real(word, out) ? REAMS_OK : malformed("%s must be a number, got \"%.40s\"", what, word);
}

/* ---- The whole file ---- */

static reams_status open_file(text_reader *t, const char *path) {
    struct stat about;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return system_failure(t, "open");
    t->file_bytes = fstat(file, &about) == 0 && S_ISREG(about.st_mode) ? about.st_size : -1;
    t->file = gzdopen(file, "rb"); /* which passes any other file through */
    if (!t->file) return close(file), fail(REAMS_ERROR_MEMORY, "out of host memory");
    t->line = host_buffer(LONGEST_LINE + 1);
    return t->line ? REAMS_OK : REAMS_ERROR_MEMORY;
}

reams_status in_plain_locale(text_work *work, void *argument) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return fail(REAMS_ERROR_MEMORY, "out of host memory");
    locale_t callers = uselocale(plain);
    reams_status status = work(argument);
    uselocale(callers), freelocale(plain);
    return status;
}

reams_status read_text(text_reader *t, const char *path, text_work *parse, void *argument) {
    reams_status status = open_file(t, path);
    if (status == REAMS_OK) status = in_plain_locale(parse, argument);
    free(t->line), gzclose_r(t->file);
    if (status != REAMS_OK && t->line_number)
        set_message("line %" PRId64 ": %s", t->line_number, reams_last_error());
    return status;
}
