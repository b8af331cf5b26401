#include "io/npy_header.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define bad_file(...) fail(REAMS_ERROR_FILE, __VA_ARGS__)

static const char NATIVE_ORDER = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';

/* Our own types come first, in their order. The narrow ones widen without loss, and uint64 must fit. */
static const struct {
    const char *code;
    reams_dtype dtype;
    const char *spellings[10]; /* NumPy's others, on 64-bit Linux */
} stored_types[] = {
    {"f4", REAMS_FLOAT32, {"f", "float32", "single"}},
    {"f8", REAMS_FLOAT64, {"d", "float64", "double", "float"}},
    {"c8", REAMS_COMPLEX64, {"F", "complex64", "csingle"}},
    {"c16", REAMS_COMPLEX128, {"D", "complex128", "cdouble", "complex"}},
    {"i4", REAMS_INT32, {"i", "int32", "intc"}},
    {"i8", REAMS_INT64, {"l", "q", "n", "p", "int64", "long", "longlong", "int", "int_", "intp"}},
    {"f2", REAMS_FLOAT32, {"e", "float16", "half"}},
    {"b1", REAMS_INT32, {"?", "bool", "bool_"}},
    {"i1", REAMS_INT32, {"b", "int8", "byte"}},
    {"u1", REAMS_INT32, {"B", "uint8", "ubyte"}},
    {"i2", REAMS_INT32, {"h", "int16", "short"}},
    {"u2", REAMS_INT32, {"H", "uint16", "ushort"}},
    {"u4", REAMS_INT64, {"I", "uint32", "uintc"}},
    {"u8", REAMS_INT64, {"L", "Q", "N", "P", "uint64", "ulong", "ulonglong", "uint", "uintp"}}};

static bool spells(const char *word, int type) {
    const char *const *spellings = stored_types[type].spellings;
    for (int i = 0; i < COUNT_OF(stored_types->spellings) && spellings[i]; i++)
        if (!strcmp(word, spellings[i])) return true;
    return !strcmp(word, stored_types[type].code);
}

static bool accept(const char **at, const char *token) {
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, token, strlen(token))) return false;
    *at += strlen(token);
    return true;
}

static reams_status expected(const char *what, const char *at) {
    return bad_file("its header is damaged: expected %s at \"%.*s\"", what,
                    (int)smaller(20, (int64_t)strcspn(at, "\r\n")), at);
}

static reams_status parse_string(const char **at, char *text, size_t capacity) {
    const char *quote = accept(at, "'") ? "'" : accept(at, "\"") ? "\"" : NULL;
    size_t length = quote ? strcspn(*at, quote) : 0;
    if (!quote || !(*at)[length]) return expected("a string", *at);
    snprintf(text, capacity, "%.*s", (int)length, *at);
    *at += length + 1;
    return REAMS_OK;
}

static reams_status parse_type(const char **at, npy_header *header) {
    char descr[32] = "";
    if (accept(at, "[")) return bad_file("it holds records with named fields, not plain numbers");
    TRY(parse_string(at, descr, sizeof descr));
    const char *word = descr + strspn(descr, "<>|=");
    for (int i = 0; i < COUNT_OF(stored_types); i++) {
        if (!spells(word, i)) continue;
        const char *code = stored_types[i].code;
        header->form.dtype = stored_types[i].dtype, header->kind = code[0];
        header->stored_bytes = (int)strtol(code + 1, NULL, 10);
        header->swapped = (descr[0] == '<' || descr[0] == '>') && descr[0] != NATIVE_ORDER;
        return REAMS_OK;
    }
    return bad_file("its elements, of type '%s', are %s", descr,
                    word[0] == 'O' ? "pickled Python objects, not plain numbers"
                                   : "of no type that Reams can hold");
}

static reams_status parse_order(const char **at, npy_header *header) {
    header->fortran_order = accept(at, "True");
    return header->fortran_order || accept(at, "False") ? REAMS_OK : expected("True or False", *at);
}

static reams_status parse_shape(const char **at, npy_header *header) {
    reams_form *form = &header->form;
    if (!accept(at, "(")) return expected("a tuple", *at);
    for (form->ndim = 0; !accept(at, ")"); form->ndim++) {
        if (form->ndim == REAMS_MAX_DIMS) return bad_file("it has more than %d axes", REAMS_MAX_DIMS);
        if (**at < '0' || **at > '9') return expected("an extent", *at);
        char *end = NULL;
        errno = 0;
        form->shape[form->ndim] = strtoll(*at, &end, 10);
        if (errno) return bad_file("its shape is too large: an extent passes 2^63");
        *at = end + (*end == 'L'); /* as Python 2 wrote it */
        if (!accept(at, ",") && **at != ')') return expected("a comma", *at);
    }
    return REAMS_OK;
}

reams_status parse_npy_header(const char *text, npy_header *header) {
    static const struct {
        const char *key;
        reams_status (*parse)(const char **at, npy_header *header);
    } fields[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};
    bool seen[COUNT_OF(fields)] = {false};

    if (!accept(&text, "{")) return expected("{", text);
    while (!accept(&text, "}")) {
        char key[32] = "";
        int i = 0;
        TRY(parse_string(&text, key, sizeof key));
        while (i < COUNT_OF(fields) && strcmp(key, fields[i].key)) i++;
        if (i == COUNT_OF(fields)) return bad_file("its header has the unknown key '%s'", key);
        if (!accept(&text, ":")) return expected("a colon", text);
        TRY(fields[i].parse(&text, header));
        seen[i] = true;
        if (!accept(&text, ",") && *text != '}') return expected("a comma", text);
    }
    for (int i = 0; i < COUNT_OF(fields); i++)
        if (!seen[i]) return bad_file("its header lacks '%s'", fields[i].key);
    reams_form *form = &header->form;
    return make_form(form->dtype, form->ndim, form->shape, form) == REAMS_OK ? REAMS_OK : REAMS_ERROR_FILE;
}

size_t write_npy_preamble(const reams_form *form, char *preamble) {
    enum { FIXED = 10, ALIGNMENT = 64 };
    int text = snprintf(preamble + FIXED, NPY_PREAMBLE_BYTES - FIXED,
                        "{'descr': '%c%s', 'fortran_order': False, 'shape': %s, }", NATIVE_ORDER,
                        stored_types[form->dtype].code, shape_text(form).text);
    size_t total = (size_t)round_up(FIXED + text + 1, ALIGNMENT), length = total - FIXED;
    memset(preamble + FIXED + text, ' ', length - (size_t)text);
    preamble[total - 1] = '\n';
    const unsigned char fixed[FIXED] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, length % 256, length / 256};
    memcpy(preamble, fixed, FIXED);
    return total;
}
