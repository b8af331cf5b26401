/* A step takes about as long whatever the order, so a batch's time is its steps over how many matrices fit at
 * once. They are therefore handed to narrower blocks as they shrink. */
#include "cuda/blocked/resident.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/staging/packing.h"
#include "kernels/resident/resident.h"

enum { WARP = 32 };

/* The warps of a block, in the kernels that there are. */
static const int WIDTHS[] = {1, 2, 3, 4, 6, 8};

static int64_t bytes_of(const stack *matrix) { return reams_dtype_size(matrix->dtype); }

static int64_t longest_line(const stack *matrix, int warps) {
    return (int64_t)warps * WARP * RESIDENT_DEPTH(bytes_of(matrix));
}

static int64_t blocks_at_once(const gpu *g, int warps) {
    return (int64_t)g->multiprocessors * (RESIDENT_WARPS / warps);
}

/* The first step at which blocks of that width can hold the matrix. */
static int64_t step_for(const gpu *g, const stack *matrix, int warps) {
    const int64_t most_rows = blocks_at_once(g, warps) * RESIDENT_LINES(bytes_of(matrix));
    const int64_t excess = larger(matrix->cols - longest_line(matrix, warps), matrix->rows - most_rows);
    return smaller(round_up(larger(excess, 0), RESIDENT_STRIDE), matrix->cols);
}

int64_t first_resident_step(const gpu *g, const stack *matrix) {
    int64_t first = matrix->cols;
    for (int k = 0; k < COUNT_OF(WIDTHS) && g->runs_blocks_together; k++)
        first = smaller(first, step_for(g, matrix, WIDTHS[k]));
    return first;
}

int64_t mail_columns(const stack *matrix, bool is_hermitian) {
    const int64_t receivers = divide_up(matrix->cols, RESIDENT_LINES(bytes_of(matrix)));
    return 2 * (FIRST_BOX_OF_PARTS + (is_hermitian ? 0 : receivers));
}

void list_resident_reduction(launch_list *l, record r, bool is_hermitian) {
    const stack matrix = r.operand[RESIDENT_MATRIX];
    if (!is_hermitian) r.operand[RESIDENT_MATRIX] = transposed_stack(matrix);
    clear_stack(l, &r, r.operand[RESIDENT_MAIL]);
    for (int64_t step = first_resident_step(l->g, &matrix), end = 0; step < matrix.cols; step = end) {
        const int *warps = WIDTHS;
        for (end = matrix.cols; step_for(l->g, &matrix, *warps) > step; warps++)
            end = smaller(end, step_for(l->g, &matrix, *warps));
        end = smaller(end, step + (int64_t)*warps * WARP);
        const kernel_choice choice = {is_hermitian ? "tridiagonalize" : "bidiagonalize", r.dtype, *warps,
                                      .variant = !is_hermitian, .blocks_run_together = true};
        const int64_t blocks = divide_up(matrix.rows - step, RESIDENT_LINES(bytes_of(&matrix)));
        const int64_t waves = divide_up(r.count, blocks_at_once(l->g, *warps) / blocks);
        for (int64_t member = 0, at_once = divide_up(r.count, waves); member < r.count; member += at_once) {
            r.launch = (launch_parameters){.resident = {(int)step, (int)end, (int)member}};
            add_kernel(l, &choice, &r, smaller(at_once, r.count - member) * blocks);
        }
    }
}
