/* LAPACK by the number of a type, for the stand-ins. Their typed entry points take untyped pointers, so those
 * files leave the vendors' headers out. */
#pragma once
#include "emulator.h"

#include <stddef.h>

typedef void routine();
routine sgetrf_, dgetrf_, cgetrf_, zgetrf_, strsm_, dtrsm_, ctrsm_, ztrsm_, spotrf_, dpotrf_, cpotrf_,
    zpotrf_;
routine sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_;

enum { SUCCESS = 0, INVALID = 7, GRID_LIMIT = 65535 };

/* Defines an exported function that passes its arguments on, after the LAPACK routine of its type. */
#define EXPORT(name, shared, lapack, parameters, ...)                                                        \
    __attribute__((visibility("default"))) int name parameters {                                             \
        bool rounds = (#lapack[0] == 's' || #lapack[0] == 'c') && emulator_forces_tf32();                    \
        return emulator_call_fails() || rounds ? INVALID : shared(lapack, __VA_ARGS__);                      \
    }
