#include "cuda/direct/spectral.h"

#include "core/form.h"
#include "kernels/steps/fit_operands.h"
#include "kernels/steps/spectral_step.h"

fitness svd_lane_fit(const record *r) {
    enum { MATRIX_BYTES = 400 }; /* with more, U and V spill so far that a team is as fast */
    enum { COMPLEX_SIDE = 6 };   /* the next takes over 3 s to compile */
    int64_t side = side_of(r);
    if (side > LANE_LARGEST) return UNFIT;
    if (is_complex(r->dtype) && side > COMPLEX_SIDE) return ABLE;
    return side * side * reams_dtype_size(r->dtype) <= MATRIX_BYTES ? BEST : ABLE;
}

fitness svd_team_fit(const record *r) { return is_tall(r) ? UNFIT : team_fit(r); }

void list_eigh_team(launch_list *l, const record *r) { list_team(l, r, "eigh_team", 1); }
void list_svd_team(launch_list *l, const record *r) { list_team(l, r, "svd_team", 1); }

/* A thread holds a whole line. Many of the smallest are better off as several calls of the lanes. */
fitness pencil_team_fit(const record *r) {
    enum { LINE_BYTES = 256, WARP = 32, TINY = 5, SMALL_BATCH = 1 << 16 };
    const int64_t n = r->operand[0].rows;
    if (n > WARP || n * reams_dtype_size(r->dtype) > LINE_BYTES) return UNFIT;
    return n > TINY || r->count <= SMALL_BATCH ? BEST : UNFIT;
}

void list_pencil_team(launch_list *l, const record *r) { list_team(l, r, "pencil_team", 1); }

/* With few rows most of a warp idles, which is worth the launches that it saves only in a small batch. */
static fitness tall_fit(const record *r) {
    enum { MOST_ROWS = 256, MOST_COLS = 8, FEW_ROWS = 32, SMALL_BATCH = 8192 };
    const stack *a = &r->operand[0];
    if (a->rows > MOST_ROWS || a->cols > MOST_COLS || a->cols * a->cols * reams_dtype_size(r->dtype) > 512)
        return UNFIT;
    return a->rows > FEW_ROWS || r->count <= SMALL_BATCH ? BEST : UNFIT;
}

fitness tall_svd_fit(const record *r) { return is_tall(r) ? tall_fit(r) : UNFIT; }

/* In a larger batch, a tree gains more than its launches cost. */
fitness tall_lstsq_fit(const record *r) {
    enum { MOST_SIDES = 16, FEW = 1024 };
    const stack *a = &r->operand[0];
    return a->rows > a->cols && r->operand[1].cols <= MOST_SIDES && r->count <= FEW ? tall_fit(r) : UNFIT;
}

static void list_tall(launch_list *l, const record *r, const char *file, int wanted) {
    const stack *a = &r->operand[0];
    kernel_choice choice = {file, r->dtype, bucket(a->rows, 64), (int)a->cols,
                            0,    wanted,   a->dtype != r->dtype};
    add_kernel(l, &choice, r, r->count);
}

void list_tall_svd(launch_list *l, const record *r) { list_tall(l, r, "svd_tall", wanted_operands(r)); }
void list_tall_lstsq(launch_list *l, const record *r) { list_tall(l, r, "lstsq_tall", 0); }

static int64_t order_of_fit(const record *r) {
    return smaller(r->operand[COLUMNS_B].rows, r->operand[COLUMNS_X].rows);
}

/* A thread goes down a whole column, which takes long unless there are enough to fill the card. */
fitness column_fit(const record *r) {
    enum { MOST_ORDER = 16, SHORT = 64, LONGEST = 512, COLUMNS_FOR_A_ROW = 64 };
    const int64_t length = larger(r->operand[COLUMNS_B].rows, r->operand[COLUMNS_X].rows),
                  columns = r->count * r->operand[COLUMNS_B].cols;
    const int64_t most = larger(SHORT, smaller(columns / COLUMNS_FOR_A_ROW, LONGEST));
    return order_of_fit(r) <= MOST_ORDER && length <= most ? BEST : UNFIT;
}

void list_column_fits(launch_list *l, const record *r) {
    const kernel_choice k = {"fit_columns", r->dtype, (int)order_of_fit(r),
                             .variant = r->operand[COLUMNS_B].dtype != r->dtype};
    add_kernel(l, &k, r, r->count * r->operand[COLUMNS_B].cols);
}

fitness eig_team_fit(const record *r) { return side_of(r) <= 32 ? BEST : UNFIT; }

void list_eig_team(launch_list *l, const record *r) {
    int order = bucket(r->operand[0].rows, 4);
    kernel_choice choice = {
        "eig_crew", r->dtype, order, order, 0, wanted_operands(r), r->operand[0].dtype != r->dtype};
    add_kernel(l, &choice, r, r->count);
}

void list_spectral_step(launch_list *l, const record *r) {
    kernel_choice choice = {.file = "spectral", .dtype = r->dtype, .variant = is_long_task(r)};
    add_kernel(l, &choice, r, r->count * task_rows(r) * task_cols(r));
}
