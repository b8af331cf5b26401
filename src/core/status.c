#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[MESSAGE_BYTES];

const char *reams_last_error(void) { return message; }
const char *reams_version(void) { return REAMS_VERSION; }

void set_message(const char *format, ...) {
    char text[MESSAGE_BYTES]; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

void note_null_handle(const char *function) {
    if (!message[0]) set_message("%s: a context, tensor or other handle is NULL", function);
}

reams_status read_options(const void *given, void *ours, size_t our_size) {
    memset(ours, 0, our_size);
    if (!given) return REAMS_OK;
    uint32_t size = *(const uint32_t *)given;
    if (size < sizeof size) return refuse("the options' size must be sizeof their struct, got %u", size);
    for (size_t i = our_size; i < size; i++)
        if (((const char *)given)[i]) return refuse("an option is set that Reams " REAMS_VERSION " lacks");
    memcpy(ours, given, size < our_size ? size : our_size);
    return REAMS_OK;
}
