#include "cuda/runtime/kernel_choice.h"

#include "core/work/op_facts.h"
#include "kernels/variants.h"

#include <stdio.h>
#include <string.h>

int wanted_operands(const record *r) {
    int wanted = 0;
    for (int k = 0; k < RECORD_OPERANDS; k++) wanted |= (r->operand[k].data != NULL) << k;
    return wanted;
}

static const char *const maps[] = {[MAP_COPY] = "copy",
                                   [MAP_FILL] = "fill",
                                   [MAP_ADD] = "add",
                                   [MAP_SUBTRACT] = "subtract",
                                   [MAP_MULTIPLY] = "multiply",
                                   [MAP_DIVIDE] = "divide",
                                   [MAP_SCALE] = "scale",
                                   [MAP_CONJUGATE] = "conjugate",
                                   [MAP_WHERE] = "where",
                                   [MAP_ARANGE] = "arange",
                                   [MAP_UNIFORM] = "uniform",
                                   [MAP_NORMAL] = "normal",
                                   [MAP_NEGATIVE] = "negative",
                                   [MAP_SIGN] = "sign",
                                   [MAP_FLOOR] = "floor",
                                   [MAP_CEIL] = "ceil",
                                   [MAP_SQRT] = "sqrt",
                                   [MAP_EXP] = "exp",
                                   [MAP_EXPM1] = "expm1",
                                   [MAP_LOG] = "log",
                                   [MAP_LOG1P] = "log1p",
                                   [MAP_SIN] = "sin",
                                   [MAP_COS] = "cos",
                                   [MAP_TAN] = "tan",
                                   [MAP_ASIN] = "asin",
                                   [MAP_ACOS] = "acos",
                                   [MAP_ATAN] = "atan",
                                   [MAP_SINH] = "sinh",
                                   [MAP_COSH] = "cosh",
                                   [MAP_TANH] = "tanh",
                                   [MAP_ASINH] = "asinh",
                                   [MAP_ACOSH] = "acosh",
                                   [MAP_ATANH] = "atanh",
                                   [MAP_ERF] = "erf",
                                   [MAP_POWER] = "power",
                                   [MAP_ATAN2] = "atan2",
                                   [MAP_MINIMUM] = "minimum",
                                   [MAP_MAXIMUM] = "maximum",
                                   [MAP_CONFINE] = "confine",
                                   [MAP_COMPLEX] = "complex",
                                   [MAP_ABS] = "abs",
                                   [MAP_REAL] = "real",
                                   [MAP_IMAG] = "imag",
                                   [MAP_EQUAL] = "equal",
                                   [MAP_NOT_EQUAL] = "not_equal",
                                   [MAP_LESS] = "less",
                                   [MAP_LESS_EQUAL] = "less_equal",
                                   [MAP_GREATER] = "greater",
                                   [MAP_GREATER_EQUAL] = "greater_equal",
                                   [MAP_LOGICAL_AND] = "logical_and",
                                   [MAP_LOGICAL_OR] = "logical_or",
                                   [MAP_LOGICAL_XOR] = "logical_xor",
                                   [MAP_LOGICAL_NOT] = "logical_not",
                                   [MAP_ISNAN] = "isnan",
                                   [MAP_ISINF] = "isinf",
                                   [MAP_ISFINITE] = "isfinite"};

const char *name_of_map(map_function function) { return maps[function]; }

static const char *const stages[] = {[STAGE_SCREEN] = "screen", [STAGE_IN] = "pack", [STAGE_OUT] = "unpack"};

static const char *operation_name(int variant) { return facts_of[variant].name; }
static const char *map_name(int variant) { return maps[variant]; }
static const char *stage_name(int variant) { return variant < COUNT_OF(stages) ? stages[variant] : NULL; }

/* Most files are named for their work. In these, the variant chooses it. */
static const struct family {
    const char *file;
    const char *(*work)(int variant);
    const char *manner;
} families[] = {{"lanes", operation_name, "_lanes"},           {"lu_team", operation_name, "_team"},
                {"paged_team", operation_name, "_paged_team"}, {"mend", operation_name, "_with_headroom"},
                {"crews", operation_name, "_by_crews"},        {"map", map_name, "_elements"},
                {"staged_copy", stage_name, "_matrices"}};

/* Other kernels take matrices of any size. */
static bool is_made_for_one_size(const char *file) {
    return strstr(file, "lanes") || strstr(file, "_team") || strstr(file, "_crew") || strstr(file, "_tall");
}

const char *short_name_of_type(int dtype) {
    static const char *const types[] = {
        [REAMS_FLOAT32] = "f32",     [REAMS_FLOAT64] = "f64", [REAMS_COMPLEX64] = "c64",
        [REAMS_COMPLEX128] = "c128", [REAMS_INT32] = "i32",   [REAMS_INT64] = "i64"};
    return types[dtype];
}

kernel_name name_of_kernel(const kernel_choice *c) {
    const char *work = c->file, *manner = "";
    for (const struct family *f = families; f < families + COUNT_OF(families); f++)
        if (!strcmp(f->file, c->file) && f->work(c->variant)) work = f->work(c->variant), manner = f->manner;
    char size[32] = "";
    if (is_made_for_one_size(c->file))
        snprintf(size, sizeof size, c->rows == c->cols ? "_%d" : "_%dx%d", c->rows, c->cols);
    kernel_name name;
    snprintf(name.text, sizeof name.text, "reams_%s%s_%s%s", work, manner, short_name_of_type(c->dtype),
             size);
    return name;
}
