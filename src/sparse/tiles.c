/* Cutting rows of any mix of lengths into even pieces of work. */
#include "sparse/pattern.h"

typedef struct cutter {
    int64_t rows;
    index_list offsets, indices;
    tile *tiles, *pieces; /* NULL while they are only counted */
    int64_t tile_count, piece_count;
} cutter;

static int64_t start_of(const cutter *c, int64_t i) { return index_of(c->offsets, i); }
static int64_t length_of(const cutter *c, int64_t i) { return start_of(c, i + 1) - start_of(c, i); }

static void add_tile(cutter *c, tile t) {
    if (c->tiles) c->tiles[c->tile_count] = t;
    c->tile_count++;
}

/* Each of these cuts from row i on, and returns the first row that it left. */

static int64_t cut_short_rows(cutter *c, int64_t i) {
    int64_t end = i + 1;
    while (end < smaller(c->rows, i + TILE_ROWS) && length_of(c, end) <= LONG_ROW &&
           start_of(c, end + 1) - start_of(c, i) <= TILE_ENTRIES)
        end++;
    add_tile(c, (tile){i, start_of(c, i), start_of(c, end), (int)(end - i), SHORT_ROWS});
    return end;
}

static bool have_same_columns(const cutter *c, int64_t i, int64_t other) {
    const char *indices = c->indices.data;
    int64_t width = c->indices.wide ? 8 : 4;
    return length_of(c, i) == length_of(c, other) &&
           !memcmp(indices + width * start_of(c, i), indices + width * start_of(c, other),
                   (size_t)(width * length_of(c, i)));
}

/* In a Jacobian's transpose, the rows of one parameter block have the same columns. */
static int64_t cut_bundles(cutter *c, int64_t i) {
    int64_t end = i + 1;
    while (end < c->rows && have_same_columns(c, i, end)) end++;
    for (int64_t bundles = divide_up(end - i, BUNDLE_ROWS); bundles > 0; bundles--) {
        int rows = (int)((end - i) / bundles);
        add_tile(c, (tile){i, start_of(c, i), start_of(c, i + 1), rows, BUNDLE});
        i += rows;
    }
    return end;
}

static int64_t cut_split_row(cutter *c, int64_t i) {
    int64_t first_piece = c->piece_count, end = start_of(c, i + 1);
    for (int64_t first = start_of(c, i); first < end; first += PIECE_ENTRIES, c->piece_count++)
        if (c->pieces)
            c->pieces[c->piece_count] =
                (tile){c->piece_count, first, smaller(first + PIECE_ENTRIES, end), 1, BUNDLE};
    add_tile(c, (tile){i, first_piece, c->piece_count, 1, SPLIT_ROW});
    return i + 1;
}

static void cut(cutter *c) {
    c->tile_count = c->piece_count = 0;
    for (int64_t i = 0; i < c->rows;)
        i = length_of(c, i) <= LONG_ROW        ? cut_short_rows(c, i)
            : length_of(c, i) <= PIECE_ENTRIES ? cut_bundles(c, i)
                                               : cut_split_row(c, i);
}

reams_status cut_into_tiles(int64_t rows, index_list offsets, index_list indices, tiling *out) {
    cutter c = {rows, offsets, indices};
    cut(&c);
    c.tiles = host_buffer((c.tile_count + c.piece_count) * (int64_t)sizeof(tile));
    if (!c.tiles) return REAMS_ERROR_MEMORY;
    c.pieces = c.tiles + c.tile_count;
    cut(&c);
    *out = (tiling){c.tiles, c.tile_count, c.piece_count};
    return REAMS_OK;
}
