#include "cpu/runtime/cores.h"

#include "core/memory.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static int cores = 1, allotted = 1;

static int cores_in_mask(void) {
    cpu_set_t mask[8]; /* the kernel refuses a mask that is shorter than its own, of up to 8,192 bits */
    return sched_getaffinity(0, sizeof mask, mask) ? 1 : CPU_COUNT_S(sizeof mask, mask);
}

/* The file has the time allowed, or "max", and the period in which it is allowed. */
static int64_t cores_in_quota(void) {
    char line[64] = "", *rest = NULL;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file) return INT_MAX;
    if (!fgets(line, sizeof line, file)) *line = 0;
    fclose(file);
    int64_t allowed = strtoll(line, &rest, 10), period = strtoll(rest, NULL, 10);
    return allowed > 0 && period > 0 ? divide_up(allowed, period) : INT_MAX;
}

__attribute__((constructor)) static void count_cores(void) {
    const char *setting = getenv("OMP_NUM_THREADS");
    int64_t asked = setting ? strtoll(setting, NULL, 10) : 0;
    cores = (int)smaller(cores_in_mask(), cores_in_quota());
    allotted = asked > 0 ? (int)smaller(asked, INT_MAX) : cores;
}

int core_count(void) { return cores; }
int allotted_threads(void) { return allotted; }
