#include "fusion/constants.h"

#include <string.h>

static bool is_seen(const constants *seen, const value *v) {
    for (int k = 0; v && k < seen->count; k++)
        if (seen->nodes[k] == v->maker) return true;
    return false;
}

static bool is_constant(const constants *seen, const node *y) {
    if (y->first_result != y->out[0] || y->out[0]->sibling || ndim_of(y->out[0]) > 2) return false;
    for (int k = 0; k < y->input_count; k++)
        if (!is_seen(seen, y->in[k])) return false;
    return y->input_count > 0 || y->op->is_literal;
}

static bool are_equal(const node *a, const node *b) {
    bool is_same = a->op == b->op && a->input_count == b->input_count &&
                   same_form(form_of(a->out[0]), form_of(b->out[0]));
    for (int k = 0; is_same && k < a->input_count; k++) is_same = a->in[k] == b->in[k];
    if (!is_same) return false;
    const char *text_a = NULL, *text_b = NULL;
    const any_options of_a = bare_options(a, &text_a), of_b = bare_options(b, &text_b);
    return !memcmp(of_a.bytes, of_b.bytes, a->op->options_bytes) && (!text_a || !strcmp(text_a, text_b));
}

value *first_equal_constant(constants *seen, const node *y) {
    if (!is_constant(seen, y)) return y->out[0];
    for (int k = 0; k < seen->count; k++)
        if (are_equal(seen->nodes[k], y)) return seen->nodes[k]->out[0];
    if (seen->count < COUNT_OF(seen->nodes)) seen->nodes[seen->count++] = y;
    return y->out[0];
}
