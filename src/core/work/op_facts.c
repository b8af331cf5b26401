#include "core/work/op_facts.h"

const op_facts facts_of[OP_COUNT] = {
    [OP_MATMUL] = {"matmul", .has_sides = true},
    [OP_EIGH] = {"eigh", .compile_weight = 2},
    [OP_LU] = {"lu"},
    [OP_REFACTOR] = {"refactor"},
    [OP_CHOLESKY] = {"cholesky"},
    [OP_QR] = {"qr", .has_sides = true, .compile_weight = 2},
    [OP_SUBSTITUTE] = {"substitute", .has_sides = true},
    [OP_SOLVE] = {"solve", .has_sides = true},
    [OP_INVERSE] = {"inverse", .spare_squares = 1},
    [OP_DETERMINANT] = {"det"},
    [OP_SVD] = {"svd", .has_sides = true, .compile_weight = 3},
    [OP_PENCIL] = {"generalized_eigh"},
    [OP_POLAR] = {"polar", .compile_weight = 4},
    [OP_EXPM] = {"expm", .spare_squares = 4, .compile_weight = 3},
    [OP_LDL] = {"ldl"},
    [OP_UNPACK_LDL] = {"unpack_ldl"},
    [OP_UNPACK_LU] = {"unpack_lu"},
    [OP_SWAP_ROWS] = {"swap_rows"},
    [OP_SEMIDEFINITE] = {"pivoted_cholesky"},
    [OP_TRIDIAGONAL] = {"tridiagonal"},
};
