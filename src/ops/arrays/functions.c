/* Functions of each element, as NumPy has them. */
#include "ops/arrays/elementwise.h"

#include <math.h>

#define OF_ONE .signature = "a() -> result()"
#define OF_TWO .signature = "a(), b() -> result()"

static reams_status check_real(call *c) {
    return is_complex(c->dtype) ? refuse("it takes float32 or float64, got %s", reams_dtype_name(c->dtype))
                                : REAMS_OK;
}

/* A function f = y->out[0] of one number x, whose derivative is `multiply` or `divide` by the last argument.
 */
#define ANALYTIC(name, function, by, slope)                                                                  \
    static void name##_backward(graph *g, const node *y, value *const *bar, value **out) {                   \
        __attribute__((unused)) value *x = y->in[0], *f = y->out[0];                                         \
        out[0] = by(g, bar[0], conjugate(g, slope));                                                         \
    }                                                                                                        \
    UNARY(name, name##_of, function, OF_ONE, .backward = name##_backward)

static value *one_plus(graph *g, value *x) { return plus_number(g, x, 1); }
static value *one_minus(graph *g, value *x) { return subtract(g, number_like(g, x, 1), x); }
static value *one_minus_square(graph *g, value *x) { return multiply(g, one_minus(g, x), one_plus(g, x)); }

/* Taken apart, so that it has the branch cuts of asin and acos. */
static value *root_of_one_minus_square(graph *g, value *x) {
    return multiply(g, sqrt_of(g, one_minus(g, x)), sqrt_of(g, one_plus(g, x)));
}

/* Outside its domain a function has no derivative, though the formula may go on. */
static value *in_domain(graph *g, value *f, value *slope) {
    return undetermined_where(g, isnan_of(g, f), slope);
}

/* The same for the logarithm of x, which a derivative then need not work out. */
static value *inside_log(graph *g, value *x) {
    return is_complex(dtype_of(x)) ? x : undetermined_where(g, less(g, x, number_like(g, x, 0)), x);
}

/* ---- Powers, exponentials and logarithms ---- */

/* x^0 is constant in x, even at 0, and so is 0^p in p where it is 0. */
static void power_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *x = y->in[0], *p = y->in[1], *f = y->out[0], *at_zero = is_zero_at(g, x);
    value *lowered = except_where(g, logical_and(g, at_zero, is_zero_at(g, p)), plus_number(g, p, -1));
    value *base = where(g, logical_and(g, at_zero, is_zero_at(g, f)), number_like(g, x, 1), x);
    out[0] = multiply(g, bar[0], conjugate(g, multiply(g, p, power(g, x, lowered))));
    out[1] = multiply(g, bar[0], conjugate(g, multiply(g, f, log_of(g, base))));
}

BINARY(power, power, MAP_POWER, OF_TWO, .takes_integers = true, .backward = power_backward);

ANALYTIC(sqrt, MAP_SQRT, divide, scale(g, f, 2));
ANALYTIC(exp, MAP_EXP, multiply, f);
ANALYTIC(expm1, MAP_EXPM1, multiply, exp_of(g, x));
ANALYTIC(log, MAP_LOG, divide, inside_log(g, x));
ANALYTIC(log1p, MAP_LOG1P, divide, inside_log(g, one_plus(g, x)));

static void erf_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *bell = exp_of(g, negative(g, multiply(g, y->in[0], y->in[0])));
    out[0] = multiply(g, bar[0], scale(g, bell, M_2_SQRTPI));
}

UNARY(erf, erf_of, MAP_ERF, OF_ONE, .check = check_real, .backward = erf_backward);

/* ---- Circular and hyperbolic functions ---- */

ANALYTIC(sin, MAP_SIN, multiply, cos_of(g, x));
ANALYTIC(cos, MAP_COS, multiply, negative(g, sin_of(g, x)));
ANALYTIC(tan, MAP_TAN, multiply, one_plus(g, multiply(g, f, f)));
ANALYTIC(asin, MAP_ASIN, divide, root_of_one_minus_square(g, x));
ANALYTIC(acos, MAP_ACOS, divide, negative(g, root_of_one_minus_square(g, x)));
ANALYTIC(atan, MAP_ATAN, divide, one_plus(g, multiply(g, x, x)));

/* The angle of z changes by Im(dz / z). */
static void atan2_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *gradient = divide(g, imaginary(g, bar[0]), conjugate(g, complex_of(g, y->in[1], y->in[0])));
    out[0] = imag_of(g, gradient), out[1] = real_of(g, gradient);
}

BINARY(atan2, atan2_of, MAP_ATAN2, OF_TWO, .check = check_real, .backward = atan2_backward);

ANALYTIC(sinh, MAP_SINH, multiply, cosh_of(g, x));
ANALYTIC(cosh, MAP_COSH, multiply, sinh_of(g, x));
ANALYTIC(tanh, MAP_TANH, multiply, one_minus_square(g, f));
ANALYTIC(asinh, MAP_ASINH, divide, cosh_of(g, f));
ANALYTIC(acosh, MAP_ACOSH, divide,
         multiply(g, sqrt_of(g, plus_number(g, x, -1)), sqrt_of(g, one_plus(g, x))));
ANALYTIC(atanh, MAP_ATANH, divide, in_domain(g, f, one_minus_square(g, x)));

/* ---- Functions with corners or steps. A step has the slope zero, and a corner the mean of those on its
 * sides. ---- */

static void abs_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[0] = times(g, slope_of_abs(g, y->in[0]), bar[0]);
}

UNARY(abs, abs_of, MAP_ABS, .signature = "a() -> modulus:real()", .takes_integers = true,
      .backward = abs_backward);

/* A complex sign turns with the angle of z. */
static void sign_backward(graph *g, const node *y, value *const *bar, value **out) {
    if (!is_complex(y->dtype)) return;
    value *turn = divide(g, imag_of(g, multiply(g, conjugate(g, y->out[0]), bar[0])), abs_of(g, y->in[0]));
    out[0] = multiply(g, y->out[0], imaginary(g, turn));
}

UNARY(sign, sign_of, MAP_SIGN, OF_ONE, .takes_integers = true, .backward = sign_backward);

/* If this too were flat at its step, the second derivative of abs(x)^2 would come out as 0 there. */
static void slope_of_abs_backward(graph *g, const node *y, value *const *bar, value **out) {
    if (is_complex(y->dtype))
        sign_backward(g, y, bar, out);
    else
        out[0] =
            multiply(g, bar[0], undetermined_where(g, is_zero_at(g, y->in[0]), number_like(g, bar[0], 0)));
}

OPERATION(slope_of_abs) = {OF_ONE, .run = run_sign, .backward = slope_of_abs_backward};

value *slope_of_abs(graph *g, value *a) { return APPLY(g, slope_of_abs, NULL, a)->out[0]; }

UNARY(floor, floor_of, MAP_FLOOR, OF_ONE, .check = check_real, .rule = CONSTANT);
UNARY(ceil, ceil_of, MAP_CEIL, OF_ONE, .check = check_real, .rule = CONSTANT);

/* Each input has its share unless the result is the other alone. */
static void extreme_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *is_tie = equal(g, y->in[0], y->in[1]);
    for (int k = 0; k < 2; k++)
        out[k] = where(g, is_tie, scale(g, bar[0], 0.5),
                       except_where(g, equal(g, y->out[0], y->in[1 - k]), bar[0]));
}

BINARY(minimum, minimum, MAP_MINIMUM, OF_TWO, .takes_integers = true, .backward = extreme_backward,
       .rule = SELECTING);

BINARY(maximum, maximum, MAP_MAXIMUM, OF_TWO, .takes_integers = true, .backward = extreme_backward,
       .rule = SELECTING);

/* ---- The parts of complex numbers ---- */

static reams_status check_parts(call *c) {
    TRY(check_real(c));
    c->dtype = c->dtype == REAMS_FLOAT32 ? REAMS_COMPLEX64 : REAMS_COMPLEX128;
    return REAMS_OK;
}

static void complex_backward(graph *g, const node *y, value *const *bar, value **out) {
    (void)y;
    out[0] = real_of(g, bar[0]), out[1] = imag_of(g, bar[0]);
}

static void imag_backward(graph *g, const node *y, value *const *bar, value **out) {
    if (is_complex(y->dtype)) out[0] = imaginary(g, bar[0]);
}

BINARY(complex, complex_of, MAP_COMPLEX, .signature = "real(), imag() -> number()", .check = check_parts,
       .backward = complex_backward, .rule = LINEAR);

UNARY(imag, imag_of, MAP_IMAG, .signature = "a() -> part:real()", .takes_integers = true,
      .backward = imag_backward, .rule = LINEAR);
ELEMENTWISE(real, MAP_REAL, .signature = "a() -> part:real()", .takes_integers = true,
            .backward = pass_backward, .rule = MOVING);

value *real_of(graph *g, value *a) { return is_complex(dtype_of(a)) ? APPLY(g, real, NULL, a)->out[0] : a; }
