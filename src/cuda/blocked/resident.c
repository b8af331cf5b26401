/* A step takes about as long whatever the order, so a batch's time is its steps over how many matrices fit at
 * once. They are therefore handed to smaller blocks as they shrink. */
#include "cuda/blocked/resident.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/staging/packing.h"
#include "kernels/resident/resident.h"

enum { WARP = 32 };

typedef struct block_size {
    int warps, lines, depth;
} block_size;

/* The kernels that there are, each list from the smallest. The last two have shelves, for which complex128
 * lacks the registers. */
static const block_size *block_sizes(const stack *matrix) {
    static const block_size of_4_bytes[] = {{1, 16, 8}, {2, 16, 8},  {3, 16, 8},  {4, 16, 8}, {6, 16, 8},
                                            {8, 16, 8}, {8, 32, 12}, {8, 32, 16}, {0}};
    static const block_size of_8_bytes[] = {{1, 16, 4}, {2, 16, 4}, {3, 16, 4}, {4, 16, 4}, {6, 16, 4},
                                            {8, 16, 4}, {8, 16, 6}, {8, 16, 8}, {0}};
    static const block_size of_16_bytes[] = {{1, 8, 4}, {2, 8, 4}, {3, 8, 4}, {4, 8, 4},
                                             {6, 8, 4}, {8, 8, 4}, {0}};
    const int64_t bytes = reams_dtype_size(matrix->dtype);
    return bytes == 4 ? of_4_bytes : bytes == 8 ? of_8_bytes : of_16_bytes;
}

static int64_t blocks_at_once(const gpu *g, const block_size *size) {
    return (int64_t)g->multiprocessors * (RESIDENT_WARPS / size->warps);
}

/* The first step at which such blocks can hold the matrix. */
static int64_t step_for(const gpu *g, const stack *matrix, const block_size *size) {
    const int64_t excess = larger(matrix->cols - (int64_t)size->warps * WARP * size->depth,
                                  matrix->rows - blocks_at_once(g, size) * size->lines);
    return smaller(round_up(larger(excess, 0), RESIDENT_STRIDE), matrix->cols);
}

int64_t first_resident_step(const gpu *g, const stack *matrix) {
    int64_t first = matrix->cols;
    for (const block_size *size = block_sizes(matrix); size->warps && g->runs_blocks_together; size++)
        first = smaller(first, step_for(g, matrix, size));
    return first;
}

int64_t mail_columns(const stack *matrix, bool is_hermitian) {
    const int64_t receivers = divide_up(matrix->cols, block_sizes(matrix)->lines);
    return 2 * (FIRST_BOX_OF_PARTS + (is_hermitian ? 0 : receivers));
}

/* In as few waves as fit on the card. */
static void list_steps(launch_list *l, record r, const kernel_choice *k, const block_size *size,
                       int64_t end) {
    const int64_t scratch_before = l->scratch_used, step = r.launch.resident.first_step;
    const int64_t blocks = divide_up(r.operand[RESIDENT_MATRIX].cols - step, size->lines);
    const int64_t at_once = divide_up(r.count, divide_up(r.count, blocks_at_once(l->g, size) / blocks));
    const int64_t thread_bytes = reams_dtype_size(r.dtype) * size->lines * size->depth;
    if (thread_bytes > RESIDENT_BYTES)
        r.operand[RESIDENT_SHELVES].data =
            take_scratch(l, at_once * blocks * size->warps * WARP * thread_bytes);
    r.launch.resident.end_step = (int)end;
    for (int64_t member = 0; member < r.count; member += at_once) {
        r.launch.resident.first_member = (int)member;
        add_kernel(l, k, &r, smaller(at_once, r.count - member) * blocks);
    }
    l->scratch_used = scratch_before;
}

void list_resident_reduction(launch_list *l, record r, bool is_hermitian) {
    const stack matrix = r.operand[RESIDENT_MATRIX];
    if (!is_hermitian) r.operand[RESIDENT_MATRIX] = transposed_stack(matrix);
    int lines = 0;
    for (int64_t step = first_resident_step(l->g, &matrix), end = 0; step < matrix.cols; step = end) {
        const block_size *size = block_sizes(&matrix);
        for (end = matrix.cols; step_for(l->g, &matrix, size) > step; size++)
            end = smaller(end, step_for(l->g, &matrix, size));
        end = smaller(end, step + (int64_t)size->warps * WARP);
        if (lines != size->lines) clear_stack(l, &r, r.operand[RESIDENT_MAIL]); /* the boxes have moved */
        lines = size->lines, r.launch.resident.first_step = (int)step;
        const kernel_choice k = {is_hermitian ? "tridiagonalize" : "bidiagonalize",
                                 r.dtype,
                                 size->warps,
                                 lines,
                                 size->depth,
                                 .variant = !is_hermitian,
                                 .blocks_run_together = true};
        list_steps(l, r, &k, size, end);
    }
}
