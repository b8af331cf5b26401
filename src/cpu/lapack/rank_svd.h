/* OP_RANK_SVD, a matrix at a time: the values first, and the rest only where they leave the rank in doubt. */
#pragma once
#include "cpu/lapack/factors.h"
#include "cpu/lapack/svd.h"
#include "kernels/steps/full_rank.h"

enum { GIVEN, WITH_UNIT_COLUMNS, RANK_LEFT, RANK_VALUES, RANK_RIGHT, UNIT_VALUES };

static record svd_within(const record *r, int matrix, int values, bool with_vectors) {
    const stack none = {0};
    record svd = *r;
    svd.parameter = (op_parameters){0};
    svd.operand[SVD_MATRIX] = r->operand[matrix], svd.operand[SVD_VALUES] = r->operand[values];
    svd.operand[SVD_LEFT] = with_vectors ? r->operand[RANK_LEFT] : none;
    svd.operand[SVD_RIGHT] = with_vectors ? r->operand[RANK_RIGHT] : none;
    return svd;
}

static void rank_svd_members(const record *r, int64_t first, int64_t end, void *scratch) {
    const record values = svd_within(r, GIVEN, RANK_VALUES, false),
                 whole = svd_within(r, GIVEN, RANK_VALUES, true),
                 unit = svd_within(r, WITH_UNIT_COLUMNS, UNIT_VALUES, false);
    const bool has_unit = r->operand[UNIT_VALUES].data;
    for (int64_t member = first; member < end; member++) {
        svd_members(&values, member, member + 1, scratch);
        if (!has_clear_rank(r, RANK_VALUES, member)) {
            if (has_unit) svd_members(&unit, member, member + 1, scratch);
            svd_members(&whole, member, member + 1, scratch);
            continue;
        }
        for (index64 i = 0; has_unit && i < r->operand[GIVEN].rows; i++)
            *real_entry(r, UNIT_VALUES, member, i) = 0;
        store_unless(true, (matrix){0}, r, RANK_LEFT, member),
            store_unless(true, (matrix){0}, r, RANK_RIGHT, member);
    }
}

static job plan_rank_svd(const record *r) {
    const record whole = svd_within(r, GIVEN, RANK_VALUES, true);
    job j = plan_svd(&whole);
    if (j.run) j.run = rank_svd_members;
    return j;
}
