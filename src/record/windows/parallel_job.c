// Ranks are not told apart here. Recorders that share an -o at the same time still get a file each.
#include "record/parallel_job.h"

long parallel_job_rank(void) {
    return NO_RANK;
}

bool parallel_job_has_written(int fd) {
    (void)fd;
    return false;
}
