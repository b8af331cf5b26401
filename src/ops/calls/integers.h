/* Parameters come by name as numbers and text. These read the integers among them. */
#pragma once
#include "core/form.h"

/* Up to 2^53 in size, past which a double may have been rounded. */
reams_status read_integer(const char *name, double given, int64_t *out);

/* An axis of the form, which may be given from the end. */
reams_status read_axis(const char *name, double given, const reams_form *form, int32_t *axis);

/* The place of one more axis, which likewise may count from the end of the longer form. */
reams_status read_new_axis(double given, const reams_form *form, int32_t *axis);

/* Axes or extents, written as "2,-1,3". */
typedef struct integer_list {
    int32_t count;
    int64_t item[REAMS_MAX_DIMS];
} integer_list;

reams_status read_list(const char *name, const char *text, integer_list *list);
shape_string list_text(int32_t count, const int64_t *items);

/* A list of axes of the form, none of them twice. Gives a bit for each, and counts them from the start. */
reams_status check_axes(const reams_form *form, integer_list *axes, unsigned *bits);

reams_status read_form(reams_dtype dtype, const char *shape, reams_form *form);
