/* C's hypot, which is many times slower, and on a GPU can round a result just below overflow up to infinity.
 */
#pragma once
#include "math/scalar/portable.h"

FN double radius_of(double x, double y) {
    const double square = x * x + y * y;
    if (square > 0x1p-900 && square < 0x1p1000) return sqrt(square);
    if (isinf(x) || isinf(y)) return isinf(x) ? fabs(x) : fabs(y);
    const double scale = square < 1 ? 0x1p600 : 0x1p-600;
    return sqrt(x * scale * (x * scale) + y * scale * (y * scale)) / scale;
}
