// A job that starts one command many times, as mpirun and srun do. Its ranks all get the same -o.
#pragma once

#include <stdbool.h>

enum { NO_RANK = -1 };

// Our number in such a job, from the launcher's variables, or NO_RANK.
long parallel_job_rank(void);

// Whether the open file was written since the job began, and so by a rank that has ended already.
bool parallel_job_has_written(int fd);
