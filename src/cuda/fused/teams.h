/* A kernel with a team of 4, 8, 16 or 32 threads for each member, whose buffers lie in shared memory. */
#pragma once
#include "cuda/fused/kernel_text.h"

kernel_writer write_team_kernel;
