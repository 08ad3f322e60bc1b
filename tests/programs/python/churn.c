// For threads that Python has left in native code.
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int churners;

void churn_for_ever(void) {
    for (churners++;; sched_yield()) {
        void *volatile block = malloc(40);
        free(block);
    }
}

void wait_for_churners(int count) {
    while (churners < count)
        sched_yield();
}
