/* How much of the machine this process may use. Both are read once, when the library is loaded. */
#pragma once

/* Those of the affinity mask, or fewer if a container has a quota. */
int core_count(void);

/* OMP_NUM_THREADS, by which schedulers and pools of processes divide a machine, or else every core. */
int allotted_threads(void);
