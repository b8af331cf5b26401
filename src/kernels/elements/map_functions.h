/* Functions of one element of each operand. Operand 0 is the result. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/elements/convert.h"
#include "kernels/elements/function_table.h"

enum { MAP_OPERANDS = 4 };

/* What a map needs of its record, few enough to stay in registers. */
typedef struct map_inputs {
    const void *a;
    const scalar *b, *c;
    scalar value;
    double start, step;
    unsigned long long seed;
} map_inputs;

FN map_inputs map_inputs_of(const record *r) {
    const map_parameters *given = &r->parameter.map;
    map_inputs in;
    in.a = r->operand[1].data, in.b = (const scalar *)r->operand[2].data,
    in.c = (const scalar *)r->operand[3].data;
    in.value =
        IS_INTEGER ? from_real((number)given->whole) : make_scalar((number)given->re, (number)given->im);
    in.start = given->re, in.step = given->im, in.seed = (unsigned long long)given->whole;
    return in;
}

/* The output function of SplitMix64 (Steele, Lea and Flood, 2014). */
FN unsigned long long scrambled(unsigned long long x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
    return x ^ x >> 31;
}

/* Draw number `index` of the seed's sequence, in [0, 1) with `bits` bits. */
FN double uniform(unsigned long long seed, index64 index, int bits) {
    unsigned long long x =
        scrambled(scrambled(seed) + (unsigned long long)(index + 1) * 0x9e3779b97f4a7c15ULL);
    return (double)(x >> (64 - bits)) / (double)(1ULL << bits);
}

FN scalar random_element(bool normal, unsigned long long seed, index64 index) {
    int bits = normal || NUMBER_BYTES == 8 ? 53 : 24; /* more would round up to 1 */
    double u = uniform(seed, 2 * index, bits), v = uniform(seed, 2 * index + 1, bits);
    if (!normal) return make_scalar((number)u, (number)v);
    double radius = sqrt(-2 * log(1 - u)), angle = 6.283185307179586 * v; /* Box and Muller */
    return make_scalar((number)(radius * cos(angle)), (number)(radius * sin(angle)));
}

/* For the functions before MAP_NEGATIVE. `source` is operand 1's type, and at[k] the element of operand k. */
FN scalar map_element(map_function function, int source, const map_inputs *in, const index64 *at) {
    const scalar *a = (const scalar *)in->a;
    switch (function) {
    case MAP_COPY: return converted(source, in->a, at[1]);
    case MAP_FILL: return in->value;
    case MAP_ADD: return add(a[at[1]], in->b[at[2]]);
    case MAP_SUBTRACT: return sub(a[at[1]], in->b[at[2]]);
    case MAP_MULTIPLY: return mul(a[at[1]], in->b[at[2]]);
    case MAP_DIVIDE: return quotient(a[at[1]], in->b[at[2]]);
    case MAP_SCALE: return weighted(a[at[1]], in->value);
    case MAP_CONJUGATE: return conjugate(a[at[1]]);
    case MAP_WHERE: return is_set(source, in->a, at[1]) ? in->b[at[2]] : in->c[at[3]];
    case MAP_ARANGE: return from_real(from_double(in->start + (double)at[0] * in->step));
    default: return random_element(function == MAP_NORMAL, in->seed, at[0]);
    }
}
