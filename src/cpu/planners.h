/* The build compiles each kind of code once for each type, in the order of reams_dtype. These name its
 * planners. */
#pragma once

#define REAL(name) name##_0, name##_1
#define COMPLEX(name) name##_2, name##_3
#define WHOLE(name) name##_4, name##_5
#define FLOATING(name) REAL(name), COMPLEX(name)
#define IN_LAPACK(name) lapack_0_##name, lapack_1_##name, lapack_2_##name, lapack_3_##name

/* That for one type, such as avx2_0. */
#define JOINED(prefix, dtype, suffix) prefix##_##dtype##suffix
#define PLANNER_OF(prefix, dtype, suffix) JOINED(prefix, dtype, suffix)
