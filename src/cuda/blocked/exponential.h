/* The matrix exponential: by a team, or by products across the card. */
#pragma once
#include "cuda/direct/sizes.h"

fit_rule expm_team_fit, blocked_expm_fit;
lister list_expm_team, list_blocked_expm;
