#include "cuda/staging/chunks.h"

#include "core/form.h"

/* XsyevBatched counts elements in 32 bits. */
static const int64_t MOST_MATRICES = 32768, MOST_BYTES = INT32_MAX;

chunk_method eigh_chunks(const record *r) {
    int64_t n = r->operand[0].rows;
    return (chunk_method){.hermitian = true,
                          .value_type = real_dtype(r->dtype),
                          .width = r->operand[2].data ? n : 0,
                          .unpack = "eigh_unpack",
                          .unpack_items = divide_up(n, 32)};
}

/* Phases need both sides, even if only one is wanted. V^H comes after U. */
chunk_method svd_chunks(const record *r) {
    const stack *u = &r->operand[1], *vh = &r->operand[3];
    int64_t m = r->operand[0].rows, n = r->operand[0].cols,
            width = u->data || vh->data ? larger(u->cols, n) : 0;
    return (chunk_method){.value_type = real_dtype(r->dtype),
                          .width = width,
                          .vector_room = width ? m * width + n * n : 0,
                          .unpack = "svd_unpack",
                          .unpack_items = larger(width, n)};
}

static stack members_of(reams_dtype dtype, int64_t rows, int64_t cols, int64_t room) {
    return (stack){NULL, dtype, rows, cols, 1, rows, {room}};
}

static int64_t member_bytes(const stack *s) { return s->batch_stride[0] * reams_dtype_size(s->dtype); }

/* The largest chunk, with no memory yet. */
static record chunk_of(const record *r, const chunk_method *method) {
    const stack *a = &r->operand[0];
    record c = {r->op, r->dtype, .batch_dims = 1};
    c.operand[CHUNK_MATRICES] = members_of(a->dtype, a->rows, a->cols, a->rows * a->cols);
    c.operand[CHUNK_VALUES] = members_of(method->value_type, a->cols, 1, a->cols);
    c.operand[CHUNK_VECTORS] = members_of(r->dtype, a->rows, method->width, method->vector_room);
    c.operand[CHUNK_LARGEST] = members_of(REAMS_FLOAT64, 1, 1, 1);
    c.operand[CHUNK_INFO] = members_of(REAMS_INT32, 1, 1, 1);
    const int64_t each = member_bytes(&c.operand[CHUNK_MATRICES]) + member_bytes(&c.operand[CHUNK_VECTORS]);
    c.count = larger(1, smaller(smaller(MOST_MATRICES, r->count), MOST_BYTES / each));
    while (method->workspace_bytes && c.count > 1 && method->workspace_bytes(&c) > MOST_WORKSPACE)
        c.count = divide_up(c.count, 2);
    return c;
}

/* As many blocks share a member as fill the card. */
static void list_packing(launch_list *l, record *pack, int variant, int64_t count) {
    enum { BUSY_BLOCKS = 16, MOST_PARTS = 1024 };
    const stack *a = &pack->operand[0];
    const int64_t tiles = divide_up(a->rows, PACKED_TILE) * divide_up(a->cols, PACKED_TILE);
    const int64_t parts =
        smaller(smaller(tiles, MOST_PARTS), divide_up((int64_t)BUSY_BLOCKS * l->g->multiprocessors, count));
    pack->operand[CHUNK_SURVEYS].data = take_scratch(l, count * parts * (int64_t)sizeof(double));
    pack->launch.chunk.parts = (int)parts;
    for (int turn = 0; turn < 2; turn++) {
        pack->launch.chunk.surveys = turn == 0;
        add_kernel(l, &(kernel_choice){"vendor_pack", a->dtype, .variant = variant}, pack, count * parts);
    }
}

static void list_chunk(launch_list *l, const record *r, const chunk_method *method, int64_t first, record c) {
    static const int pieces[] = {CHUNK_MATRICES, CHUNK_VALUES, CHUNK_VECTORS, CHUNK_LARGEST, CHUNK_INFO};
    const bool is_ours = method->workspace_bytes != NULL;
    const int variant = method->hermitian * CHUNK_HERMITIAN + is_ours * CHUNK_OURS;
    const int64_t workspace_bytes = is_ours ? method->workspace_bytes(&c) : 0;
    stack *in = c.operand;
    for (const int *k = pieces; k < pieces + COUNT_OF(pieces); k++)
        in[*k].data = take_scratch(l, c.count * member_bytes(&in[*k]));
    in[CHUNK_WORKSPACE].data = take_scratch(l, workspace_bytes);

    record pack = *r, unpack = *r;
    pack.launch.chunk.first_member = unpack.launch.chunk.first_member = first;
    pack.operand[CHUNK_MATRICES].data = in[CHUNK_MATRICES].data;
    pack.operand[CHUNK_LARGEST].data = unpack.operand[CHUNK_LARGEST].data = in[CHUNK_LARGEST].data;
    unpack.operand[CHUNK_VECTORS].data = in[method->vector_room ? CHUNK_VECTORS : CHUNK_MATRICES].data;
    unpack.operand[CHUNK_VALUES].data = in[CHUNK_VALUES].data;
    unpack.operand[CHUNK_INFO] = (stack){.data = in[CHUNK_INFO].data, .rows = c.count};

    int64_t began = l->count;
    list_packing(l, &pack, variant, c.count);
    name_event(l, began, "pack for", method->title), began = l->count;
    method->solve(l, &c);
    if (is_ours) name_event(l, began, "solve by", method->title); /* a vendor's logs each of its calls */
    began = l->count;
    add_kernel(l, &(kernel_choice){method->unpack, r->dtype, .variant = variant}, &unpack,
               c.count * method->unpack_items);
    name_event(l, began, "unpack from", method->title);
}

void list_in_chunks(launch_list *l, const record *r, const chunk_method *method) {
    const int64_t scratch_before = l->scratch_used;
    record c = chunk_of(r, method);
    for (int64_t first = 0; first < r->count && l->status == REAMS_OK; first += c.count) {
        c.count = c.batch[0] = smaller(c.count, r->count - first);
        list_chunk(l, r, method, first, c);
        l->scratch_used = scratch_before;
    }
}
