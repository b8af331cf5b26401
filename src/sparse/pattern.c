#include "sparse/pattern.h"

#include <inttypes.h>
#include <stdlib.h>

static void set_index(index_list list, int64_t i, int64_t value) {
    if (list.wide)
        ((int64_t *)list.data)[i] = value;
    else
        ((int32_t *)list.data)[i] = (int32_t)value;
}

static reams_status new_list(const pattern *p, int64_t count, index_list *list) {
    *list = (index_list){host_buffer(count * (p->wide ? 8 : 4)), p->wide};
    return list->data ? REAMS_OK : REAMS_ERROR_MEMORY;
}

/* ---- Checks ---- */

static reams_status check_offsets(const given_pattern *g) {
    int64_t first = index_of(g->row_list, 0), last = index_of(g->row_list, g->rows);
    if (first != 0) return refuse("the offsets must start at 0, got %" PRId64, first);
    for (int64_t i = 0; i < g->rows; i++)
        if (index_of(g->row_list, i + 1) < index_of(g->row_list, i))
            return refuse("the offsets cannot fall, but row %" PRId64 " runs from %" PRId64 " to %" PRId64, i,
                          index_of(g->row_list, i), index_of(g->row_list, i + 1));
    if (last == g->count) return REAMS_OK;
    return refuse("the offsets must end at the number of entries, %" PRId64 ", got %" PRId64, g->count, last);
}

static reams_status check_range(index_list list, int64_t count, int64_t extent, const char *noun) {
    for (int64_t k = 0; k < count; k++)
        if ((uint64_t)index_of(list, k) >= (uint64_t)extent)
            return refuse("entry %" PRId64 " has %s index %" PRId64 ", but there are %" PRId64
                          " %ss, counted from 0",
                          k, noun, index_of(list, k), extent, noun);
    return REAMS_OK;
}

/* ---- Counting sorts ---- */

/* Leaves in offsets[key + 1] where the key's run starts. Taking every place then leaves the CSR offsets. */
static void count_keys(index_list keys, int64_t count, int64_t extent, index_list offsets) {
    for (int64_t key = 0; key <= extent; key++) set_index(offsets, key, 0);
    for (int64_t k = 0; k < count; k++) {
        int64_t slot = index_of(keys, k) + 1;
        set_index(offsets, slot, index_of(offsets, slot) + 1);
    }
    for (int64_t slot = 1, start = 0; slot <= extent; slot++) {
        int64_t length = index_of(offsets, slot);
        set_index(offsets, slot, start), start += length;
    }
}

static int64_t take_place(index_list offsets, int64_t key) {
    int64_t place = index_of(offsets, key + 1);
    set_index(offsets, key + 1, place + 1);
    return place;
}

static reams_status group_by_row(const given_pattern *g, pattern *p) {
    TRY(new_list(p, g->rows + 1, &p->offsets[0]));
    TRY(new_list(p, g->count, &p->indices[0]));
    if (g->is_csr) {
        for (int64_t i = 0; i <= g->rows; i++) set_index(p->offsets[0], i, index_of(g->row_list, i));
        for (int64_t k = 0; k < g->count; k++) set_index(p->indices[0], k, index_of(g->columns, k));
        return REAMS_OK;
    }
    TRY(new_list(p, g->count, &p->order));
    count_keys(g->row_list, g->count, g->rows, p->offsets[0]);
    for (int64_t k = 0; k < g->count; k++) {
        int64_t place = take_place(p->offsets[0], index_of(g->row_list, k));
        set_index(p->indices[0], place, index_of(g->columns, k)), set_index(p->order, place, k);
    }
    return REAMS_OK;
}

static reams_status transpose(const given_pattern *g, pattern *p) {
    TRY(new_list(p, g->cols + 1, &p->offsets[1]));
    TRY(new_list(p, p->entries, &p->indices[1]));
    TRY(new_list(p, p->entries, &p->mirror));
    const pattern local = *p; /* stores cannot alias a copy */
    count_keys(local.indices[0], local.entries, g->cols, local.offsets[1]);
    for (int64_t i = 0, e = 0; i < g->rows; i++)
        for (int64_t end = index_of(local.offsets[0], i + 1); e < end; e++) {
            int64_t place = take_place(local.offsets[1], index_of(local.indices[0], e));
            set_index(local.indices[1], place, i), set_index(local.mirror, place, e);
        }
    return REAMS_OK;
}

/* ---- Untidy rows ---- */

typedef struct sourced_entry {
    int64_t column, source;
} sourced_entry;

static int compare_entries(const void *first, const void *second) {
    const sourced_entry *a = first, *b = second;
    return a->column != b->column ? (a->column > b->column) - (a->column < b->column)
                                  : (a->source > b->source) - (a->source < b->source);
}

static bool row_is_tidy(const pattern *p, int64_t i) {
    for (int64_t e = index_of(p->offsets[0], i) + 1, end = index_of(p->offsets[0], i + 1); e < end; e++)
        if (index_of(p->indices[0], e) <= index_of(p->indices[0], e - 1)) return false;
    return true;
}

/* Returns whether the row has duplicates. */
static bool sort_row(pattern *p, int64_t i, sourced_entry *row) {
    int64_t first = index_of(p->offsets[0], i), length = index_of(p->offsets[0], i + 1) - first;
    for (int64_t k = 0; k < length; k++)
        row[k] = (sourced_entry){index_of(p->indices[0], first + k), index_of(p->order, first + k)};
    qsort(row, (size_t)length, sizeof *row, compare_entries);
    for (int64_t k = 0; k < length; k++)
        set_index(p->indices[0], first + k, row[k].column), set_index(p->order, first + k, row[k].source);
    return !row_is_tidy(p, i);
}

static reams_status merge_duplicates(const given_pattern *g, pattern *p) {
    TRY(new_list(p, g->count + 1, &p->runs));
    p->entries = 0;
    for (int64_t i = 0, k = 0; i < g->rows; i++) {
        for (int64_t end = index_of(p->offsets[0], i + 1), last = -1; k < end; k++) {
            if (index_of(p->indices[0], k) == last) continue;
            last = index_of(p->indices[0], k);
            set_index(p->indices[0], p->entries, last), set_index(p->runs, p->entries++, k);
        }
        set_index(p->offsets[0], i + 1, p->entries);
    }
    set_index(p->runs, p->entries, g->count);
    return REAMS_OK;
}

static reams_status tidy_rows(const given_pattern *g, pattern *p) {
    int64_t longest = 0;
    for (int64_t i = 0; i < g->rows; i++)
        if (!row_is_tidy(p, i))
            longest = larger(longest, index_of(p->offsets[0], i + 1) - index_of(p->offsets[0], i));
    if (longest == 0) return REAMS_OK;
    if (!p->order.data) {
        TRY(new_list(p, g->count, &p->order));
        for (int64_t k = 0; k < g->count; k++) set_index(p->order, k, k);
    }
    sourced_entry *row = host_buffer(longest * (int64_t)sizeof *row);
    if (!row) return REAMS_ERROR_MEMORY;
    bool duplicates = false;
    for (int64_t i = 0; i < g->rows; i++)
        if (!row_is_tidy(p, i)) duplicates |= sort_row(p, i, row);
    free(row);
    return duplicates ? merge_duplicates(g, p) : REAMS_OK;
}

reams_status analyse_pattern(const given_pattern *g, pattern *p) {
    *p = (pattern){g->count, g->columns.wide || larger(larger(g->rows, g->cols), g->count) > INT32_MAX};
    TRY(g->is_csr ? check_offsets(g) : check_range(g->row_list, g->count, g->rows, "row"));
    TRY(check_range(g->columns, g->count, g->cols, "column"));
    TRY(group_by_row(g, p));
    TRY(tidy_rows(g, p));
    return transpose(g, p);
}

void free_pattern(pattern *p) {
    for (int side = 0; side < 2; side++) free(p->offsets[side].data), free(p->indices[side].data);
    free(p->order.data), free(p->runs.data), free(p->mirror.data);
}
