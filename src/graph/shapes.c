#include "graph/shapes.h"

static const char *input_name(const call *c, int k) { return rule_of_input(c->op, k)->name; }

/* The first input that has no type of its own gives the call's. */
static reams_status check_type(call *c, int k, bool *is_set) {
    const operand_type type = rule_of_input(c->op, k)->type;
    const reams_dtype dtype = c->input[k]->form.dtype;
    if (type == INDEX_TYPE && !is_integer(dtype))
        return refuse("%s must be int32 or int64, got %s", input_name(c, k), reams_dtype_name(dtype));
    if (type != OWN_TYPE) return REAMS_OK;
    if (is_integer(dtype) && !c->op->takes_integers)
        return refuse("%s must be float32, float64, complex64 or complex128, got %s", input_name(c, k),
                      reams_dtype_name(dtype));
    if (*is_set && dtype != c->dtype)
        return refuse("the inputs must be of one type, got %s and %s", reams_dtype_name(c->dtype),
                      reams_dtype_name(dtype));
    c->dtype = dtype, *is_set = true;
    return REAMS_OK;
}

/* ---- Messages ---- */

static reams_status refuse_broadcast(const call *c, int last, int rank) {
    set_message("the %s do not broadcast:", rank ? "batch axes" : "shapes");
    for (int k = 0; k <= last; k++)
        if (c->input[k])
            set_message("%s%s %s is %s", reams_last_error(), k ? "," : "", input_name(c, k),
                        shape_text(&c->input[k]->form).text);
    return REAMS_ERROR_SHAPE;
}

reams_status expect_square(const call *c, int k) {
    const view *a = c->input[k];
    if (extent_back(a, 1) == extent_back(a, 2)) return REAMS_OK;
    return refuse_shape("%s must be square in its last two axes, got shape %s", input_name(c, k),
                        shape_text(&a->form).text);
}

static const char *lines_of(const operand_rule *rule, int place) {
    return rule->rank == 1 ? "entries" : place ? "columns" : "rows";
}

/* The axis at `place` of input k has another extent where it first stands. */
static reams_status refuse_extent(const call *c, int k, int place) {
    const operand_rule *rule = rule_of_input(c->op, k), *other = c->op->input;
    const char axis = rule->axis[place];
    while (other->axis[0] != axis && other->axis[1] != axis) other++;
    if (other == rule) return expect_square(c, k);
    const view *own = c->input[k];
    const shape_string shape = shape_text(&own->form),
                       other_shape = shape_text(&c->input[other - c->op->input]->form);
    const char *lines = lines_of(rule, place), *other_lines = lines_of(other, other->axis[0] != axis);
    if (lines != other_lines || rule->rank == 1)
        return refuse_shape("%s must have as many %s as %s has %s, got shapes %s and %s", other->name,
                            other_lines, rule->name, lines, other_shape.text, shape.text);
    const bool are_vectors = own->form.ndim > 1 && extent_back(own, 1) == extent_of(c, axis);
    return refuse_shape("%s must have as many %s as %s, got shapes %s for %s and %s for %s%s", rule->name,
                        lines, other->name, other_shape.text, other->name, shape.text, rule->name,
                        are_vectors ? "; give a stack of vectors a last axis of extent 1" : "");
}

/* ---- Shapes ---- */

/* Takes input k as a stack of members, and joins its batch to the call's. With too few axes, the optional
 * ones are missing, from the last on. */
static reams_status bind_axes(call *c, int k) {
    const operand_rule *rule = rule_of_input(c->op, k);
    const reams_form *form = &c->input[k]->form;
    unsigned missing = 0; /* a bit for each place */
    int rank = rule->rank;
    for (int place = rank - 1; place >= 0 && rank > form->ndim; place--)
        if (rule->is_optional_axis[place])
            missing |= 1U << place, rank--, c->missing_axes |= 1U << (rule->axis[place] - 'a');
    if (form->ndim < rank)
        return refuse_shape("%s must have at least %d ax%cs, got shape %s", rule->name, rank,
                            rank == 1 ? 'i' : 'e', shape_text(form).text);
    const int64_t *extent = form->shape + form->ndim - rank;
    for (int place = 0; place < rule->rank; place++) {
        const char axis = rule->axis[place];
        const int64_t own = missing >> place & 1 ? 1 : *extent++;
        if (c->known_axes >> (axis - 'a') & 1 && own != extent_of(c, axis)) return refuse_extent(c, k, place);
        set_extent(c, axis, own);
    }
    c->input_rank[k] = (int8_t)rank;
    return broadcast_shape(&c->batch, form->shape, form->ndim - rank) ? REAMS_OK
                                                                      : refuse_broadcast(c, k, rank);
}

static reams_dtype type_of_result(const call *c, operand_type type) {
    return type == OWN_TYPE     ? c->dtype
           : type == REAL_TYPE  ? real_dtype(c->dtype)
           : type == INT32_TYPE ? REAMS_INT32
                                : REAMS_INT64;
}

reams_status declare_results(call *c) {
    int64_t shape[REAMS_MAX_DIMS + 2];
    for (int32_t i = 0; i < c->batch.ndim; i++) shape[i] = c->batch.shape[i];
    for (int k = 0; k < c->op->about.output_count; k++) {
        const operand_rule *rule = &c->op->output[k];
        int32_t ndim = c->batch.ndim;
        for (int place = 0; place < rule->rank; place++)
            if (!rule->is_optional_axis[place] || !(c->missing_axes >> (rule->axis[place] - 'a') & 1))
                shape[ndim++] = extent_of(c, rule->axis[place]);
        if (rule->rank != ANY_RANK) TRY(make_form(type_of_result(c, rule->type), ndim, shape, &c->result[k]));
    }
    return REAMS_OK;
}

reams_status check_call(call *c) {
    bool has_type = false;
    for (int k = 0; k < c->input_count; k++) {
        if (!c->input[k]) continue;
        TRY(check_type(c, k, &has_type));
        if (rule_of_input(c->op, k)->rank != ANY_RANK) TRY(bind_axes(c, k));
    }
    if (c->op->check) TRY(c->op->check(c));
    c->batch.dtype = REAMS_INT32;
    return declare_results(c);
}
