#include "ops/products/subscripts.h"

#include <string.h>

/* A symbol is a letter's code, or for an axis of an ellipsis its place from the end. */
enum { SYMBOLS = 128, ELLIPSIS = -1 };

typedef struct reader {
    const char *text, *at;
    int uses[SYMBOLS], label[SYMBOLS]; /* label + 1, or 0 */
    int ellipsis_axes;
    subscripts *s;
} reader;

typedef struct term_text {
    int symbols[REAMS_MAX_DIMS + 1], count, letters;
} term_text;

static bool is_letter(int symbol) {
    return (symbol >= 'a' && symbol <= 'z') || (symbol >= 'A' && symbol <= 'Z');
}

static reams_status refuse_character(const reader *r, const char *why) {
    int bytes = 1;
    while ((r->at[bytes] & 0xC0) == 0x80) bytes++; /* all of a UTF-8 character */
    return refuse("'%.*s' at position %d of \"%s\" %s", bytes, r->at, (int)(r->at - r->text), r->text, why);
}

/* Up to a comma, an arrow or the end. */
static reams_status read_term(reader *r, term_text *t) {
    *t = (term_text){{0}};
    for (; *r->at && *r->at != ',' && strncmp(r->at, "->", 2); r->at++) {
        if (*r->at == ' ') continue;
        if (is_letter(*r->at)) {
            if (t->letters++ == REAMS_MAX_DIMS) return refuse_character(r, "passes the limit of 16 axes");
            t->symbols[t->count++] = (unsigned char)*r->at;
        } else if (strncmp(r->at, "...", 3)) {
            return refuse_character(r, *r->at == '.' ? "is not part of an ellipsis" : "is not a letter");
        } else if (t->count > t->letters) {
            return refuse_character(r, "starts a second ellipsis in one term");
        } else {
            t->symbols[t->count++] = ELLIPSIS, r->at += 2;
        }
    }
    return REAMS_OK;
}

/* Writes out the ellipsis. The caller has checked that the axes fit. */
static int expand(const term_text *t, int ellipsis_axes, int *symbols) {
    int count = 0;
    for (int i = 0; i < t->count; i++) {
        if (t->symbols[i] != ELLIPSIS) symbols[count++] = t->symbols[i];
        for (int back = ellipsis_axes; t->symbols[i] == ELLIPSIS && back > 0; back--) symbols[count++] = back;
    }
    return count;
}

static reams_status label_axis(reader *r, int operand, const reams_form *form, int32_t axis, int symbol) {
    subscripts *s = r->s;
    if (!r->label[symbol]) {
        if (s->label_count == MOST_LABELS)
            return refuse("\"%s\" has more than %d distinct axes", r->text, MOST_LABELS);
        s->extent[s->label_count] = 1, r->label[symbol] = ++s->label_count;
    }
    int label = r->label[symbol] - 1;
    int64_t extent = form->shape[axis];
    bool agrees = extent == 1 || s->extent[label] == 1 || extent == s->extent[label];
    for (int32_t earlier = 0; earlier < axis; earlier++) /* a diagonal does not broadcast */
        agrees &= s->input[operand].label[earlier] != label || form->shape[earlier] == extent;
    if (!agrees) {
        char letter[] = {(char)symbol, 0};
        return fail(REAMS_ERROR_SHAPE,
                    "'%s' of \"%s\" has extent %lld in operand %d, of shape %s, but %lld before",
                    is_letter(symbol) ? letter : "...", r->text, (long long)extent, operand,
                    shape_text(form).text, (long long)s->extent[label]);
    }
    if (extent != 1) s->extent[label] = extent;
    s->input[operand].label[axis] = (uint8_t)label, r->uses[symbol]++;
    return REAMS_OK;
}

static reams_status read_input(reader *r, int operand, const reams_form *form) {
    term_text t;
    int symbols[REAMS_MAX_DIMS] = {0};
    const char *start = r->at;
    TRY(read_term(r, &t));
    int spare = form->ndim - t.letters;
    if (spare < 0 || (spare > 0 && t.count == t.letters))
        return fail(REAMS_ERROR_SHAPE, "\"%.*s\" names %d axes, but operand %d has shape %s",
                    (int)(r->at - start), start, t.letters, operand, shape_text(form).text);
    r->ellipsis_axes = (int)larger(r->ellipsis_axes, spare);
    r->s->input[operand].count = expand(&t, spare, symbols);
    for (int32_t axis = 0; axis < form->ndim; axis++) TRY(label_axis(r, operand, form, axis, symbols[axis]));
    return REAMS_OK;
}

/* With no arrow: the ellipsis, and then the letters that appear once, in the order of their codes. */
static reams_status imply_output(const reader *r, term_text *t) {
    *t = (term_text){{ELLIPSIS}, 1};
    for (int symbol = 'A'; symbol <= 'z'; symbol++) {
        if (r->uses[symbol] != 1) continue;
        if (t->letters++ == REAMS_MAX_DIMS)
            return refuse("the result would have more than %d axes", REAMS_MAX_DIMS);
        t->symbols[t->count++] = symbol;
    }
    return REAMS_OK;
}

static reams_status read_output(reader *r) {
    term_text t;
    int symbols[REAMS_MAX_DIMS];
    bool has_arrow = *r->at;
    if (has_arrow) r->at += 2;
    TRY(has_arrow ? read_term(r, &t) : imply_output(r, &t));
    if (*r->at) return refuse_character(r, "follows the output");
    if (r->ellipsis_axes > 0 && t.count == t.letters)
        return refuse("the output of \"%s\" needs \"...\", since the inputs have such axes", r->text);
    if (t.letters + r->ellipsis_axes > REAMS_MAX_DIMS)
        return refuse("the result would have more than %d axes", REAMS_MAX_DIMS);
    axis_labels *output = &r->s->output;
    output->count = expand(&t, r->ellipsis_axes, symbols);
    for (int i = 0; i < output->count; i++) {
        int symbol = symbols[i];
        if (!r->label[symbol])
            return refuse("'%c' is in the output of \"%s\" but in no input", symbol, r->text);
        if (!r->uses[symbol]) return refuse("'%c' is in the output of \"%s\" twice", symbol, r->text);
        output->label[i] = (uint8_t)(r->label[symbol] - 1), r->uses[symbol] = 0;
    }
    return REAMS_OK;
}

reams_status read_subscripts(const char *text, int count, const view *const *operands, subscripts *s) {
    reader r = {text, text, .s = s};
    const char *arrow = strstr(text, "->");
    int terms = 1;
    for (const char *at = text; *at && at != arrow; at++) terms += *at == ',';
    if (terms != count)
        return refuse("\"%s\" has %d input term%s, but there are %d operands", text, terms,
                      terms == 1 ? "" : "s", count);
    s->label_count = 0;
    for (int k = 0; k < count; k++) {
        TRY(read_input(&r, k, &operands[k]->form));
        r.at += *r.at == ',';
    }
    return read_output(&r);
}
