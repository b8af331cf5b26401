/* A tensor as text. */
#include "core/views.h"
#include "graph/elements.h"
#include "runtime/context.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MOST_SHOWN = 1000, EDGE = 3 }; /* past that many elements, long axes show only their ends */

typedef struct printer {
    const reams_context *ctx;
    char *text;
    int64_t capacity, length;
    bool elides;
} printer;

__attribute__((format(printf, 2, 3))) static void print(printer *p, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int64_t room = larger(p->capacity - p->length, 0);
    p->length += vsnprintf(room ? p->text + p->length : NULL, (size_t)room, format, values);
    va_end(values);
}

static void print_element(printer *p, reams_dtype dtype, const void *data) {
    const float *singles = data;
    const double *doubles = data;
    switch (dtype) {
    case REAMS_FLOAT32: print(p, "%.7g", singles[0]); break;
    case REAMS_FLOAT64: print(p, "%.15g", doubles[0]); break;
    case REAMS_COMPLEX64: print(p, "%.7g%+.7gi", singles[0], singles[1]); break;
    case REAMS_COMPLEX128: print(p, "%.15g%+.15gi", doubles[0], doubles[1]); break;
    case REAMS_INT32: print(p, "%" PRId32, *(const int32_t *)data); break;
    default: print(p, "%" PRId64, *(const int64_t *)data);
    }
}

static reams_status print_view(printer *p, const view *v, int depth);

static reams_status print_fetched(printer *p, const view *v, int depth) {
    reams_context host = host_context(p->ctx);
    view copy = {0};
    const view *fetched = NULL;
    reams_status status = view_on_host(p->ctx, v, &copy, &fetched);
    if (status == REAMS_OK) status = print_view(p, fetched, depth);
    view_free_scratch(&host, &copy);
    return status;
}

static reams_status print_view(printer *p, const view *v, int depth) {
    /* Only the parts that are shown leave the GPU. */
    if (!v->storage->device->is_host && form_size(&v->form) <= MOST_SHOWN) return print_fetched(p, v, depth);
    if (v->form.ndim == 0) return print_element(p, v->form.dtype, view_data(v)), REAMS_OK;
    int64_t count = form_size(&v->form) ? v->form.shape[0] : 0;
    print(p, "[");
    for (int64_t i = 0; i < count; i++) {
        if (i > 0) print(p, v->form.ndim > 1 ? ",\n%*s" : ",%*s", v->form.ndim > 1 ? depth + 1 : 1, "");
        if (p->elides && i == EDGE && count > 2 * (int64_t)EDGE) {
            print(p, "...");
            i = count - EDGE - 1;
            continue;
        }
        view item = view_select(*v, 0, i);
        TRY(print_view(p, &item, depth + 1));
    }
    print(p, "]");
    return REAMS_OK;
}

reams_status reams_format(const reams_context *ctx, const reams_tensor *a, char *text, int64_t capacity,
                          int64_t *length) {
    if (!ctx || !a) return null_handle("format");
    if (capacity > 0) REQUIRE("format", text);
    printer p = {ctx, text, capacity, 0, reams_size(a) > MOST_SHOWN};
    TRY(blame("format", print_view(&p, &a->view, 0)));
    if (length) *length = p.length;
    return REAMS_OK;
}
