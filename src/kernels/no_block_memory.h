/* For a kernel whose threads share nothing. */
#pragma once

typedef struct block_memory {
    char unused;
} block_memory;
