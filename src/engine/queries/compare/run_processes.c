#include "engine/queries/compare/run_processes.h"

#include "analysis/lacks/processes.h"
#include "analysis/lacks/trace_lacks.h"

static void describe(struct run_process *process, const struct view *view, unsigned aspects) {
    process->program = trace_program(view->trace);
    process->subject = (struct gate_process){.trace = view->trace,
                                             .namer = view->namer,
                                             .program = process->program,
                                             .baseline_program = process->program};
    lacks_of_trace(&process->subject.lacks, view->trace, aspects);
}

struct run_process *run_process_of_first(const struct view *first, unsigned aspects) {
    struct run_process *process = memory_zeroed(1, sizeof *process);
    describe(process, first, aspects);
    process->is_wrapper = trace_is_of_wrapper(first->trace);
    process->subject.is_one_of_several = first->trace->other_processes.count != 0;
    return process;
}

static struct run_process *open_at(const struct answer *answer, const struct trace *first,
                                   const char *path, struct error *err) {
    struct run_process *process = memory_zeroed(1, sizeof *process);
    process->cache.opener = answer->cache->opener;
    if (view_open(&process->view, answer->request, &process->cache, path, answer->checking, err) &&
        (traces_are_of_one_run(first, process->view.trace) ||
         error_set(err, "%s is of another run", path)))
        return process;
    run_process_close(process);
    return NULL;
}

struct run_process *run_process_open(const struct answer *answer, const struct trace *first,
                                     const struct other_process *listed, unsigned aspects,
                                     struct error *err) {
    CLEANUP(memory_cleanup) char *renamed = other_process_path(first, listed, STEM_AS_NOW);
    CLEANUP(memory_cleanup) char *recorded = other_process_path(first, listed, STEM_AS_RECORDED);
    struct run_process *process = open_at(answer, first, renamed, err);
    if (!process)
        process = open_at(answer, first, recorded, err);
    if (!process)
        return NULL;
    describe(process, &process->view, aspects);
    process->is_wrapper = listed->is_wrapper;
    process->subject.inherited_until = trace_forked_at(process->view.trace);
    process->subject.is_one_of_several = true;
    return process;
}

void run_process_close(struct run_process *process) {
    if (!process)
        return;
    lacks_free(&process->subject.lacks);
    view_free(&process->view);
    trace_cache_free(&process->cache);
    free(process->program);
    free(process);
}
