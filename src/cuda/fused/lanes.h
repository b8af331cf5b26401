/* A fused kernel with a member in each thread's registers. */
#pragma once
#include "cuda/fused/kernel_text.h"

kernel_writer write_lane_kernel;
