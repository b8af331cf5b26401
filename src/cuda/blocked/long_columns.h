/* The steps of OP_SPECTRAL that go down whole columns, shared out by strips. */
#pragma once
#include "cuda/direct/sizes.h"

fit_rule long_columns_fit;
lister list_long_columns;

/* Or by bands, where very many lie side by side. */
fit_rule many_columns_fit;
lister list_many_columns;
