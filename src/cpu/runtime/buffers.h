/* Tensors' memory on the host. Fresh pages cost as much to fault in and clear as a small-matrix kernel takes
 * to fill them, so the last few large buffers are kept for reuse. The system may take their pages back at any
 * time. */
#pragma once
#include <stdint.h>

void *buffer_take(int64_t bytes);
void buffer_give_back(void *data, int64_t bytes);
