#include "fusion/failures.h"

#include "fusion/axes.h"
#include "graph/elements.h"
#include "ops/calls/failure.h"
#include "ops/formulas.h"
#include "runtime/context.h"

#include <stdio.h>

/* ---- Listing ---- */

/* After a scan it depends on the scan's length, which no kernel may. */
static value *time_now(graph *g, const check_list *list) {
    return list->has_scans ? add_number(g, REAMS_INT64, (reams_scalar){.whole = list->span})
                           : full(g, &(reams_form){REAMS_INT64}, (double)list->span);
}

static void append(graph *g, check_list *list, check c) {
    check *own = NEW_IN(list->memory, check, 1);
    c.start = list->span;
    if (!own || __builtin_add_overflow(list->span, c.span, &list->span)) {
        fail_graph(g, own ? refuse("its scans have too many steps") : REAMS_ERROR_MEMORY);
        return;
    }
    *own = c, *(list->last ? &list->last->next : &list->first) = own, list->last = own;
}

void add_check(graph *g, check_list *list, const operation *reporter, value *status, bool raises) {
    if (raises && !reporter->refuses_non_finite)
        status = where(g, equal(g, status, number_like(g, status, INFO_NOT_FINITE)),
                       number_like(g, status, 0), status);
    if (!raises || !is_empty(status))
        append(g, list, (check){reporter, .span = 1, .failure = {status, time_now(g, list)}});
}

void add_scan_check(graph *g, check_list *list, const scan *s, const check_list *step, failure f) {
    check c = {NULL, .steps = s->length, s->reverse, step->first};
    if (__builtin_mul_overflow(s->length, step->span, &c.span)) c.span = INT64_MAX;
    c.failure = (failure){f.status, add(g, f.time, time_now(g, list))};
    append(g, list, c), list->has_scans = true;
}

/* ---- Joining ---- */

failure earlier_failure(graph *g, failure first, failure second) {
    return (failure){where(g, first.status, first.status, second.status),
                     where(g, first.status, first.time, second.time)};
}

/* Over some axes, which keep an extent of 1. */
static failure earliest_along(graph *g, failure f, unsigned axes) {
    value *times = where(g, f.status, f.time, number_like(g, f.time, 0x1p62));
    value *time = min_over(g, times, axes, true);
    value *statuses = where(g, equal(g, times, time), f.status, number_like(g, f.status, INT32_MIN));
    return (failure){max_over(g, statuses, axes, true), time};
}

/* The axis of the target that is walked with this one; or else the last that is as long, and not taken. */
static int32_t matching_axis(const axes *alike, const value *v, int32_t axis, const value *target,
                             unsigned taken) {
    int32_t match = -1;
    for (int32_t j = 0; j < ndim_of(target); j++) {
        if (taken >> j & 1 || form_of(target)->shape[j] != form_of(v)->shape[axis]) continue;
        match = j;
        if (class_of(alike, target, j) == class_of(alike, v, axis)) break;
    }
    return match;
}

/* So that it broadcasts to the target. Statuses of shapes (b,) and (b, k) go together by b, not by NumPy's
 * rule.
 */
static failure lined_up(graph *g, const axes *alike, failure f, const value *target) {
    const value *given = f.status;
    int32_t source[REAMS_MAX_DIMS], order[REAMS_MAX_DIMS], count = 0;
    unsigned taken = 0, spare = 0;
    for (int32_t i = ndim_of(given); i-- > 0;) {
        const int32_t j = form_of(given)->shape[i] == 1 ? -1 : matching_axis(alike, given, i, target, taken);
        if (j >= 0) taken |= 1U << j, source[j] = i;
        spare |= (unsigned)(j < 0) << i;
    }
    reams_form form = *form_of(target);
    for (int32_t j = 0; j < form.ndim; j++)
        if (taken >> j & 1)
            order[count++] = source[j];
        else
            form.shape[j] = 1;
    for (int32_t i = 0; i < ndim_of(given); i++)
        if (spare >> i & 1) order[count++] = i;
    f.time = broadcast(g, f.time, form_of(given));
    if (form_size(&form) < form_size(form_of(given))) f = earliest_along(g, f, spare);
    return (failure){reshape(g, permute(g, f.status, order), &form),
                     reshape(g, permute(g, f.time, order), &form)};
}

/* An empty batch counts for more than what it shares, and for less than any other. */
static double weight_of(const value *status) {
    return is_empty(status) ? 1.5 : (double)form_size(form_of(status));
}

static bool is_larger(const value *a, const value *b) {
    return weight_of(a) > weight_of(b) || (weight_of(a) == weight_of(b) && ndim_of(a) > ndim_of(b));
}

failure first_of_checks(graph *g, const check_list *list) {
    const value *target = list->first->failure.status;
    for (const check *c = list->first; c; c = c->next)
        if (is_larger(c->failure.status, target)) target = c->failure.status;
    const axes *alike = NULL;
    failure all = {0};
    for (const check *c = list->first; c; c = c->next) {
        failure f = c->failure;
        const bool fits = ndim_of(f.status) == 0 || same_shape(form_of(f.status), form_of(target));
        if (!fits && is_empty(f.status)) continue;
        if (!fits && !alike) alike = find_alike_axes(g);
        if (!fits && alike) f = lined_up(g, alike, f, target);
        all = all.status ? earlier_failure(g, all, f) : f;
    }
    /* Unlike a broadcast, this keeps the times in the statuses' group. */
    return (failure){all.status, where(g, all.status, all.time, all.time)};
}

/* ---- Raising ---- */

static reams_status describe_check(const check *c, int64_t time, const reams_form *batch,
                                   failed_member found) {
    while (c->next && time >= c->next->start) c = c->next;
    if (c->reporter) return blame(c->reporter->about.name, describe_failure(c->reporter, batch, found));
    const int64_t each = c->span / c->steps, turn = (time - c->start) / each;
    char step[48];
    snprintf(step, sizeof step, "scan, step %lld", (long long)(c->reverse ? c->steps - 1 - turn : turn));
    return blame(step, describe_check(c->inner, (time - c->start) % each, batch, found));
}

reams_status raise_failure(const reams_context *ctx, const check *checks, const view *statuses,
                           const view *times) {
    failed_member found;
    TRY(find_first_failure(ctx, statuses, true, &found));
    if (found.info == INFO_FINE) return REAMS_OK;
    const reams_context host = host_context(ctx);
    view one = {times->storage, times->offset + found.member, {REAMS_INT64}}, copy = {0};
    const view *fetched = NULL;
    TRY(view_on_host(ctx, &one, &copy, &fetched));
    const int64_t time = *(const int64_t *)view_data(fetched);
    view_free_scratch(&host, &copy);
    return describe_check(checks, time, &statuses->form, found);
}
