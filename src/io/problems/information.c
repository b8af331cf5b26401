#include "io/problems/information.h"

#include <math.h>

/* Both are beside a diagonal of ones. Rounding to six digits can leave a singular matrix about that far from
 * semidefinite. */
static const double ROUNDING = 1e-4, LEAST_PIVOT = 1e-14;

/* Cholesky with the largest pivot first, which stays stable until the rank runs out. */
bool information_root(int n, const double *triangle, double *w) {
    double a[MOST_FREEDOM][MOST_FREEDOM] = {0}, scale[MOST_FREEDOM];
    for (int i = 0; i < n; i++)
        for (int j = i; j < n; j++) a[i][j] = a[j][i] = *triangle++;
    for (int i = 0; i < n; i++) scale[i] = sqrt(a[i][i]);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i][j] = a[i][j] == 0 ? 0 : a[i][j] / scale[i] / scale[j];

    for (int k = 0; k < n; k++) {
        int p = 0;
        double row[MOST_FREEDOM];
        for (int i = 1; i < n; i++)
            if (a[i][i] > a[p][p]) p = i;
        const double pivot = a[p][p];
        bool is_usable = pivot > LEAST_PIVOT;
        for (int j = 0; j < n; j++) is_usable &= a[p][j] * a[p][j] <= pivot * (a[j][j] + ROUNDING);
        for (int j = 0; j < n; j++) row[j] = is_usable ? a[p][j] / sqrt(pivot) : 0;
        for (int i = 0; i < n; i++) {
            w[k * n + i] = row[i] * scale[i];
            for (int j = 0; j < n; j++) a[i][j] -= row[i] * row[j];
        }
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (!(fabs(a[i][j]) <= ROUNDING)) return false;
    return true;
}
