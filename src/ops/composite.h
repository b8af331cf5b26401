/* Operations that are a decomposition with smaller steps around it. */
#pragma once
#include "kernels/spectral_step.h"
#include "ops/operation.h"

enum { MOST_TEMPORARIES = 16, STEP_OPERANDS = 4 };

typedef struct composite {
    const reams_context *ctx;
    const char *provider; /* of the decomposition, which counts as that of the whole */
    int count;
    view held[MOST_TEMPORARIES];
} composite;

/* Runs `compose` with a new composite, and then frees its temporaries. */
reams_status run_composite(const reams_context *ctx, const call *c,
                           reams_status (*compose)(composite *, const call *));

/* Call it right after the decomposition. */
static inline void note_provider(composite *k) { k->provider = reams_last_provider(); }

/* A temporary with the batch's axes and `rank` more. */
reams_status new_stack(composite *k, const reams_form *batch, reams_dtype dtype, int rank, int64_t rows,
                       int64_t cols, view *out);

static inline bool is_present(const view *v) { return v && v->storage; }

/* Runs another operation on views. The call has its row, inputs, parameters, outputs and info. */
reams_status run_inner_call(const reams_context *ctx, call *inner);

/* One step of spectral_step.h, on the batch of `info`. */
typedef struct step {
    spectral_step step;
    operand operand[STEP_OPERANDS];
    double parameter[RECORD_PARAMETERS];
} step;

reams_status run_step(const reams_context *ctx, reams_dtype dtype, const view *info, const step *s);

/* Turns a temporary into its conjugate transpose. */
reams_status make_adjoint(const reams_context *ctx, view *v);

/* result = V diag(weights) V^H, exactly Hermitian. The temporary `v` is spoilt. */
reams_status assemble_hermitian(composite *k, view v, const view *weights, const view *info,
                                const view *result);
