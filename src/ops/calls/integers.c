#include "ops/calls/integers.h"

#include "core/views.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

reams_status read_integer(const char *name, double given, int64_t *out) {
    if (!(fabs(given) <= 0x1p53) || given != (double)(int64_t)given)
        return refuse("%s must be an integer of at most 2^53 in size, got %.17g", name, given);
    *out = (int64_t)given;
    return REAMS_OK;
}

static reams_status check_any_axis(const reams_form *form, int64_t given, int32_t *axis) {
    if (given != (int32_t)given)
        return refuse("shape %s has no axis %lld", shape_text(form).text, (long long)given);
    *axis = (int32_t)given;
    return check_axis(form, axis);
}

reams_status read_axis(const char *name, double given, const reams_form *form, int32_t *axis) {
    int64_t whole = 0;
    TRY(read_integer(name, given, &whole));
    return check_any_axis(form, whole, axis);
}

reams_status read_new_axis(double given, const reams_form *form, int32_t *axis) {
    int64_t place = 0;
    TRY(read_integer("axis", given, &place));
    if (form->ndim == REAMS_MAX_DIMS) return refuse("it would need more than %d axes", REAMS_MAX_DIMS);
    if (place < -form->ndim - 1 || place > form->ndim)
        return refuse("shape %s has no place for an axis %.0f", shape_text(form).text, given);
    *axis = (int32_t)(place < 0 ? place + form->ndim + 1 : place);
    return REAMS_OK;
}

reams_status read_list(const char *name, const char *text, integer_list *list) {
    char *end = NULL;
    list->count = 0;
    for (const char *rest = text; *rest; rest = end + (*end == ',')) {
        errno = 0;
        const int64_t item = strtoll(rest, &end, 10);
        if (end == rest || (*end && *end != ',') || errno)
            return refuse("%s must be integers with commas between, got \"%s\"", name, text);
        if (list->count == REAMS_MAX_DIMS) return refuse("%s has more than %d entries", name, REAMS_MAX_DIMS);
        list->item[list->count++] = item;
    }
    return REAMS_OK;
}

/* Gives their end. snprintf would be a twentieth of a small inverse. */
static char *write_digits(char *at, uint64_t number) {
    if (number >= 10) at = write_digits(at, number / 10);
    *at = (char)('0' + number % 10);
    return at + 1;
}

shape_string list_text(int32_t count, const int64_t *items) {
    shape_string s;
    char *at = s.text;
    for (int i = 0; i < count; i++) {
        if (i > 0) *at++ = ',';
        if (items[i] < 0) *at++ = '-';
        at = write_digits(at, items[i] < 0 ? -(uint64_t)items[i] : (uint64_t)items[i]);
    }
    *at = 0;
    return s;
}

reams_status check_axes(const reams_form *form, integer_list *axes, unsigned *bits) {
    *bits = 0;
    for (int32_t i = 0, axis = 0; i < axes->count; i++) {
        TRY(check_any_axis(form, axes->item[i], &axis));
        if (*bits >> axis & 1) return refuse("axis %d is named twice", axis);
        *bits |= 1U << axis, axes->item[i] = axis;
    }
    return REAMS_OK;
}

reams_status read_form(reams_dtype dtype, const char *shape, reams_form *form) {
    integer_list extents;
    TRY(read_list("shape", shape, &extents));
    return make_form(dtype, extents.count, extents.item, form);
}
