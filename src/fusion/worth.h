#pragma once
#include "fusion/axes.h"

/* Why a node with that batch is better left to ordinary calls; or NULL. */
const char *why_not_worth_fusing(const axes *a, const node *y, const class_set *batch);
