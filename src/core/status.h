/* Failures, and the message that each thread keeps of its last one. */
#pragma once
#include <reams.h>

#include <stdbool.h>
#include <stddef.h>

enum { MESSAGE_BYTES = 1024 };

void set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `return fail(code, format, ...)` */
#define fail(code, ...) (set_message(__VA_ARGS__), (reams_status)(code))
#define refuse(...) fail(REAMS_ERROR_ARGUMENT, __VA_ARGS__)

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        reams_status tried = (call);                                                                         \
        if (tried != REAMS_OK) return tried;                                                                 \
    } while (0)

/* Puts "subject: " before the message of a failure, and passes the status on. */
static inline reams_status blame(const char *subject, reams_status status) {
    if (status != REAMS_OK) set_message("%s: %s", subject, reams_last_error());
    return status;
}

/* A NULL handle is the trace of an earlier failure, whose message therefore stays. */
void note_null_handle(const char *function);
#define null_handle(function) (note_null_handle(function), (reams_status)REAMS_ERROR_ARGUMENT)

/* Any other NULL is a mistake of its own. Check it after the handles. */
#define REQUIRE(function, pointer) TRY((pointer) ? REAMS_OK : refuse("%s: `%s` is NULL", function, #pointer))

/* Copies a caller's options, whose struct may be older or newer than ours, over zeros. */
reams_status read_options(const void *given, void *ours, size_t our_size);
