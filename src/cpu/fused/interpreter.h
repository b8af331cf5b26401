/* The CPU's part of the back end for routines. */
#pragma once
#include "core/backend.h"

reams_status cpu_translate(const reams_context *ctx, const routine *r, translation **out);
reams_status cpu_run_routine(const reams_context *ctx, const translation *t, index64 *words);
