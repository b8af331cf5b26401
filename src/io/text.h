/* Text files of numbers, plain or gzipped, by lines and words. `what` names a word in a message. */
#pragma once
#include "io/growing.h"

#include <zlib.h>

#define malformed(...) fail(REAMS_ERROR_FILE, __VA_ARGS__)

/* Fill in the first two fields. */
typedef struct text_reader {
    const char *comment_marks; /* a word that begins with one ends its line */
    growing *transcript;       /* for every byte that is read, or NULL */

    gzFile file;
    int64_t file_bytes; /* or -1 for a pipe */
    char *line, *rest;  /* at the end of the file, `rest` is NULL */
    int ending;         /* the character that ended the line */
    int64_t line_number;
    int64_t line_start; /* in the transcript */
    int system_error;   /* the errno, if the file could not be opened or read */
} text_reader;

/* The caller's locale might want a decimal comma, or have its own idea of a small I. */
typedef reams_status text_work(void *argument);
reams_status in_plain_locale(text_work *work, void *argument);

/* Opens the file for `parse`, which runs in the plain locale. A failure gets the number of the line. */
reams_status read_text(text_reader *t, const char *path, text_work *parse, void *argument);

/* Moves to the next line that is neither blank nor, if `skip_comments`, a comment. */
reams_status next_line(text_reader *t, bool skip_comments);

/* That the rest of the file has room for the words of `count` things. */
reams_status check_room_left(const text_reader *t, int64_t words, int64_t count, const char *things);

/* Moves to the line's next word, unless only a comment is left. */
bool has_word(text_reader *t);

reams_status next_word(text_reader *t, const char *what, char **word);
reams_status end_line(text_reader *t, const char *after);
reams_status next_choice(text_reader *t, const char *what, const char *const *choices, int *choice);
reams_status next_integer(text_reader *t, const char *what, int64_t least, int64_t most, int64_t *out);
reams_status next_real(text_reader *t, const char *what, double *out);
