/* What goes to standard error: complaints, and the status line. */
#include "command.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 40 };
static const char CLEAR_LINE[] = "\r\033[K";

static atomic_bool silent, status_is_shown;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int complain(int exit_code, const char *format, ...) {
    if (silent) return exit_code;
    va_list values;
    va_start(values, format);
    clear_status();
    fflush(stdout);
    fputs("reams: ", stderr);
    vfprintf(stderr, format, values);
    fputs(exit_code == EXIT_USAGE ? " (see reams --help)\n" : "\n", stderr);
    va_end(values);
    return exit_code;
}

int report_error(void) { return complain(EXIT_ERROR, "%s", reams_last_error()); }
int report_file_error(void) { return complain(EXIT_ERROR, "%s", strchr(reams_last_error(), ' ') + 1); }

int report_refusal(reams_status status) {
    return complain(status == REAMS_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_ERROR, "%s", reams_last_error());
}

bool has_status_line(void) { return isatty(STDERR_FILENO); }

void show_status(const char *format, ...) {
    static double last_shown;
    if (silent || seconds_now() - last_shown < 0.1 || !has_status_line()) return;
    last_shown = seconds_now(), status_is_shown = true;
    char line[128];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    fprintf(stderr, "%s%s", CLEAR_LINE, line);
}

void show_progress(int64_t done, int64_t total) {
    static double began;
    if (began == 0) began = seconds_now();
    double share = (double)done / (double)total;
    char bar[BAR_WIDTH + 1] = "", left[32] = "";
    for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i + 1 <= share * BAR_WIDTH ? '#' : ' ';
    if (done) snprintf(left, sizeof left, ", %.0f s left", (seconds_now() - began) * (1 - share) / share);
    show_status("[%s] %d%%%s", bar, (int)(100 * share), left);
}

void clear_status(void) {
    if (atomic_exchange(&status_is_shown, false)) fputs(CLEAR_LINE, stderr);
}

void fall_silent(void) {
    silent = true;
    clear_status();
}
