#include "fusion/worth.h"

static int most_classes(const axes *a, int count, value *const *values) {
    int most = 0;
    for (int k = 0; k < count; k++) most = (int)larger(most, classes_of(a, 1, &values[k]).count);
    return most;
}

static int most_classes_in(const axes *a, const node *y) {
    int most = 0;
    for (const node *x = scan_of(y) ? scan_of(y)->step->graph.first : NULL; x; x = x->next)
        most = (int)larger(most, most_classes(a->of_step[y->number], x->result_count, x->results));
    return scan_of(y) ? most
                      : (int)larger(most_classes(a, y->input_count, y->in), most_classes(a, RESULTS, y->out));
}

/* Whether so many members of the batch read each of this operand's that BLAS would gain by keeping it. */
static bool is_read_often(const axes *a, value *v, const class_set *batch) {
    enum { SMALL_MEMBER = 16, FEW_TIMES = 32 };
    const class_set own = classes_of(a, 1, &v), others = classes_outside(batch, &own);
    const reams_form member = member_form(a, v);
    double times = 1;
    for (int k = 0; k < others.count; k++) times *= (double)extent_of_class(a, others.id[k]);
    return own.count > 0 && times > FEW_TIMES && form_size(&member) > SMALL_MEMBER;
}

const char *why_not_worth_fusing(const axes *a, const node *y, const class_set *batch) {
    if (batch->count > MOST_BATCH_AXES) return "it has more than 4 batch axes";
    if (most_classes_in(a, y) < batch->count)
        return scan_of(y) ? "its step has batches that are not related" : "it is one large product";
    const bool contracts = y->op->rule == MULTILINEAR && y->op->link;
    const int kept = classes_of(a, RESULTS, y->out).count;
    if (contracts && kept > 0 && kept < batch->count) return "it is a product along a long axis";
    for (int k = 0; contracts && k < y->input_count; k++)
        if (is_read_often(a, y->in[k], batch)) return "it is one large product";
    return NULL;
}
