#include "trace/model/snapshot.h"

void snapshot_free(struct snapshot *snapshot) {
    array_free(&snapshot->blocks);
    array_free(&snapshot->roots);
    array_free(&snapshot->edges);
    array_free(&snapshot->loops);
    array_free(&snapshot->labels);
    strings_free(&snapshot->texts);
}
