#include "sparse/cholesky/panels.h"

/* ---- Cutting ---- */

/* A run can join the panel of its child before it, whose columns then gain its rows as stored zeros. Some of
 * those cost less than the updates that they spare. */
static bool is_worth_joining(int64_t width, int64_t height, int64_t zeros, int lanes) {
    const double share = width <= lanes ? 0.5 : width <= 32 ? 0.2 : 0.05;
    return (double)zeros <= share * (double)(width * height);
}

/* Each `parent` is at first a column. */
static void cut(const elimination *e, int lanes, factor_shape *s) {
    int64_t zeros = 0;
    for (int32_t j = 0; j < e->count; j++)
        for (int32_t col = e->first[j], end = e->first[j + 1], width; col < end; col += width) {
            width = (int32_t)smaller(end - col, WIDEST_PANEL);
            const int32_t height = end - col + e->below[j];
            const int32_t above = e->parent[j] == NONE ? NONE : e->first[e->parent[j]];
            panel next = {col, width, height, .parent = col + width < end ? col + width : above};
            const panel *last = s->count ? &s->panels[s->count - 1] : NULL;
            bool joins = last && last->parent == col && last->width + width <= WIDEST_PANEL;
            if (joins) {
                const int64_t added = (int64_t)last->width * (last->width + height - last->height);
                zeros += added;
                joins = !added || is_worth_joining(last->width + width, last->width + height, zeros, lanes);
            }
            if (joins)
                next.first = last->first, next.width += last->width, next.height += last->width, s->count--;
            else
                zeros = 0;
            s->panels[s->count++] = next;
        }
}

static void place_panels(int lanes, factor_shape *s) {
    for (int32_t k = 0; k < s->count; k++) {
        panel *p = &s->panels[k];
        p->stride = (int32_t)round_up(p->width, lanes);
        p->rows_at = s->all_rows, s->all_rows += p->height;
        p->values_at = s->cost.entries, s->cost.entries += (int64_t)p->height * p->stride;
        for (int32_t j = 0; j < p->width; j++)
            s->panel_of[p->first + j] = k, s->cost.flops += (double)(p->height - j) * (p->height - j);
    }
    for (panel *p = s->panels; p < s->panels + s->count; p++)
        if (p->parent != NONE) p->parent = s->panel_of[p->parent];
}

/* ---- The pieces of A ---- */

/* Counts them, or once there is room, lists them. */
static void visit_pieces(const block_pattern *a, const elimination *e, factor_shape *s) {
    for (int64_t k = 0, next_offset = 0; k < a->blocks; k++) {
        const int32_t i = e->turn_of[a->rows[k]], j = e->turn_of[a->cols[k]], step = a->sizes[a->cols[k]];
        const int64_t offset = a->offsets ? a->offsets[k] : next_offset;
        next_offset += (int64_t)a->sizes[a->rows[k]] * step;
        if (i == NONE || j == NONE) continue;
        piece rest = i >= j ? (piece){offset, e->first[i], e->first[j], run_size(e, i), step, step, 1}
                            : (piece){offset, e->first[j], e->first[i], step, run_size(e, i), 1, step};
        while (rest.width) {
            const int32_t home = s->panel_of[rest.col];
            piece part = rest;
            part.width = (int32_t)smaller(rest.width, WIDEST_PANEL);
            if (s->pieces)
                s->pieces[s->piece_starts[home + 1]++] = part;
            else
                s->piece_starts[home + 2]++;
            rest.col += part.width, rest.width -= part.width,
                rest.offset += (int64_t)part.width * rest.col_step;
        }
    }
}

reams_status cut_into_panels(const block_pattern *a, const elimination *e, int lanes, factor_shape *s) {
    const int64_t order = s->cost.order = e->first[e->count], most = e->count + order / WIDEST_PANEL;
    array_pile *kept = &s->memory;
    TAKE(kept, s->panels, most), TAKE(kept, s->piece_starts, most + 2);
    TAKE(kept, s->panel_of, order), TAKE(kept, s->row_in_a, order);
    CHECK_TAKEN(kept);
    for (int32_t run = 0, row = 0; run < a->count; run++)
        for (int32_t i = 0; i < a->sizes[run]; i++) s->row_in_a[e->first[e->turn_of[run]] + i] = row++;
    cut(e, lanes, s);
    place_panels(lanes, s);
    visit_pieces(a, e, s);
    TAKE(kept, s->pieces, open_lists(s->piece_starts, s->count));
    CHECK_TAKEN(kept);
    visit_pieces(a, e, s);
    return REAMS_OK;
}

/* ---- Rows and updates ---- */

/* Gives the rows from `first` to `end` to each panel on the way up from one, until one has them or is past.
 */
static void pass_rows_up(factor_shape *s, int32_t *filled, int32_t from, int32_t first, int32_t end) {
    for (int32_t k = from; k != NONE && s->panels[k].first < end; k = s->panels[k].parent) {
        int32_t *rows = s->rows + s->panels[k].rows_at;
        if (filled[k] && rows[filled[k] - 1] == end - 1) return;
        for (int32_t row = (int32_t)larger(first, s->panels[k].first); row < end; row++)
            rows[filled[k]++] = row;
    }
}

/* Counts them, or once there is room, lists them. */
static void visit_updates(factor_shape *s) {
    for (int32_t k = 0; k < s->count; k++) {
        const panel *p = &s->panels[k];
        const int32_t *rows = s->rows + p->rows_at;
        for (int32_t first = p->width, end = first; first < p->height; first = end) {
            const int32_t target = s->panel_of[rows[first]];
            const int32_t past = s->panels[target].first + s->panels[target].width;
            while (end < p->height && rows[end] < past) end++;
            if (s->updates)
                s->updates[s->update_starts[target + 1]++] = (update){k, first, end};
            else
                s->update_starts[target + 2]++;
        }
    }
}

reams_status list_rows(const elimination *e, factor_shape *s, array_pile *memory) {
    int32_t *filled = NULL;
    TAKE(memory, s->rows, s->all_rows), TAKE(memory, s->update_starts, s->count + 2L);
    TAKE(memory, filled, s->count);
    CHECK_TAKEN(memory);
    for (int32_t i = 0; i < e->count; i++) {
        const int32_t first = e->first[i], end = e->first[i + 1];
        pass_rows_up(s, filled, s->panel_of[first], first, end);
        for (int64_t k = e->starts[i]; k < e->starts[i + 1]; k++)
            if (e->neighbours[k] < i)
                pass_rows_up(s, filled, s->panel_of[e->first[e->neighbours[k]]], first, end);
    }
    s->updates = NULL;
    visit_updates(s);
    TAKE(memory, s->updates, open_lists(s->update_starts, s->count));
    CHECK_TAKEN(memory);
    visit_updates(s);
    return REAMS_OK;
}
