/* Cutting rows of any mix of lengths into even pieces of work. */
#include "sparse/pattern.h"

/* The rows are cut twice: first to measure, and then into `memory`. */
typedef struct cutter {
    int64_t rows;
    index_list offsets, indices;
    char *memory;
    int64_t tile_count, next_piece, bytes;
    int64_t first_piece; /* among the tiles */
} cutter;

static int64_t start_of(const cutter *c, int64_t i) { return index_of(c->offsets, i); }
static int64_t length_of(const cutter *c, int64_t i) { return start_of(c, i + 1) - start_of(c, i); }

static int64_t index_bytes(const cutter *c, int64_t count) { return count * (c->indices.wide ? 8 : 4); }

static const char *columns_of(const cutter *c, int64_t i) {
    return (const char *)c->indices.data + index_bytes(c, start_of(c, i));
}

static bool repeats_last_row(const cutter *c, int64_t i) {
    return length_of(c, i) == length_of(c, i - 1) &&
           !memcmp(columns_of(c, i), columns_of(c, i - 1), (size_t)index_bytes(c, length_of(c, i)));
}

static void store(const cutter *c, int64_t offset, const void *data, int64_t bytes) {
    if (c->memory) memcpy(c->memory + offset, data, (size_t)bytes);
}

static void store_tile(const cutter *c, int64_t place, tile t) {
    store(c, place * (int64_t)sizeof t, &t, sizeof t);
}

static void add_details(cutter *c, tile *t) {
    bool has_repeats = false;
    for (int64_t i = t->row + 1; i < t->row + t->rows && !has_repeats; i++)
        has_repeats = length_of(c, i) > 0 && repeats_last_row(c, i);
    int64_t list = c->bytes + bytes_before_list(t->rows), listed = 0;
    for (int64_t k = 0; k < t->rows; k++) {
        int64_t i = t->row + k, length = length_of(c, i);
        if (!has_repeats || k == 0 || !repeats_last_row(c, i)) {
            if (has_repeats)
                store(c, list + index_bytes(c, listed), columns_of(c, i), index_bytes(c, length));
            listed += length;
        }
        short_row row = {(unsigned)(start_of(c, i) - t->first), (unsigned)(listed - length),
                         (unsigned)length};
        store(c, c->bytes + k * (int64_t)sizeof row, &row, sizeof row);
    }
    t->details = c->bytes, t->listed = (unsigned)listed;
    c->bytes = round_up(list + (has_repeats ? index_bytes(c, listed) : 0), sizeof(int64_t));
}

/* Each of these cuts from row i on, and returns the first row that it left. */

static int64_t cut_short_rows(cutter *c, int64_t i) {
    int64_t first = start_of(c, i), end = i + 1;
    while (end < smaller(c->rows, i + TILE_ROWS) && length_of(c, end) <= LONG_ROW &&
           start_of(c, end + 1) - first <= TILE_ENTRIES)
        end++;
    tile t = {i, first, .count = (int)(start_of(c, end) - first), (unsigned)(end - i), SHORT_ROWS};
    add_details(c, &t);
    store_tile(c, c->tile_count++, t);
    return end;
}

static int64_t cut_bundles(cutter *c, int64_t i) {
    int64_t end = i + 1;
    while (end < c->rows && repeats_last_row(c, end)) end++;
    for (int64_t bundles = divide_up(end - i, BUNDLE_ROWS); bundles > 0; bundles--) {
        unsigned rows = (unsigned)((end - i) / bundles);
        store_tile(c, c->tile_count++,
                   (tile){i, start_of(c, i), .count = (int)length_of(c, i), rows, BUNDLE});
        i += rows;
    }
    return end;
}

static int64_t cut_split_row(cutter *c, int64_t i) {
    int pieces = (int)divide_up(length_of(c, i), PIECE_ENTRIES);
    store_tile(c, c->tile_count++, (tile){i, c->next_piece, .count = pieces, 1, SPLIT_ROW});
    for (int64_t first = start_of(c, i); first < start_of(c, i + 1);
         first += PIECE_ENTRIES, c->next_piece++) {
        int count = (int)smaller(PIECE_ENTRIES, start_of(c, i + 1) - first);
        store_tile(c, c->first_piece + c->next_piece,
                   (tile){c->next_piece, first, .count = count, 1, BUNDLE});
    }
    return i + 1;
}

static void cut(cutter *c) {
    for (int64_t i = 0; i < c->rows;)
        i = length_of(c, i) <= LONG_ROW        ? cut_short_rows(c, i)
            : length_of(c, i) <= PIECE_ENTRIES ? cut_bundles(c, i)
                                               : cut_split_row(c, i);
}

reams_status cut_into_tiles(int64_t rows, index_list offsets, index_list indices, tiling *out) {
    cutter measured = {rows, offsets, indices};
    cut(&measured);
    int64_t tile_bytes = (measured.tile_count + measured.next_piece) * (int64_t)sizeof(tile);
    cutter c = {rows,
                offsets,
                indices,
                host_buffer(tile_bytes + measured.bytes),
                .bytes = tile_bytes,
                .first_piece = measured.tile_count};
    if (!c.memory) return REAMS_ERROR_MEMORY;
    cut(&c);
    *out = (tiling){c.memory, c.bytes, c.tile_count, c.next_piece};
    return REAMS_OK;
}
