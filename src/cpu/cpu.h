/* The CPU back end. */
#pragma once
#include "core/backend.h"

/* There is one, and it lives as long as the process. */
device *cpu_device(void);
