#include "wire/sampler.h"

#include "wire/system.h"

enum { RUNS_PER_RECORD = 512 };

// Sampling takes a tenth of the time at first, and a hundredth once the run is longer.
enum { SHORTEST_PAUSE_NS = 5000000, LEAST_PAUSE_FACTOR = 10, MOST_PAUSE_FACTOR = 100 };
// Marks wait for at most this long each, and in all for this plus a hundredth of the run.
enum { LONGEST_WAIT_NS = POOL_SAMPLE_WAIT_NS, FIRST_WAITS_NS = 200000000 };

void sampler_restart(struct sampler *sampler) {
    sampler->first_ns = sampler->due_ns = sampler->cost_ns = sampler->asked_ns = 0;
    sampler->runs[sampler->latest].count = 0;
}

static uint64_t end_of(struct wire_pages run) {
    return run.address + (run.size_and_residence & ~(uint64_t)WIRE_RESIDENCE_MASK);
}

static unsigned residence_of(struct wire_pages run) {
    return run.size_and_residence & WIRE_RESIDENCE_MASK;
}

void page_runs_add(struct page_runs *runs, size_t first_open, uint64_t address, uint64_t size,
                   enum wire_residence residence) {
    if (runs->count > first_open && end_of(runs->items[runs->count - 1]) == address)
        runs->items[runs->count - 1].size_and_residence += size;
    else if (runs->count < SAMPLER_MAX_RUNS)
        runs->items[runs->count++] = (struct wire_pages){address, size | residence};
}

bool page_runs_end_by(const struct page_runs *runs, uint64_t address) {
    return !runs->count || end_of(runs->items[runs->count - 1]) <= address;
}

bool sampler_take(struct sampler *sampler, page_survey *survey, void *context) {
    uint64_t start_ns = system_monotonic_ns(), start_cpu_ns = system_thread_ns();
    struct page_runs *runs = &sampler->runs[!sampler->latest];
    runs->count = runs->resident_bytes = 0;
    bool is_taken = survey(context, runs);
    sampler->latest ^= is_taken;

    sampler->first_ns = sampler->first_ns ? sampler->first_ns : start_ns;
    uint64_t cost_ns = sampler->cost_ns = system_thread_ns() - start_cpu_ns;
    uint64_t pause_ns = (start_ns - sampler->first_ns) / 4;
    pause_ns = pause_ns < cost_ns * LEAST_PAUSE_FACTOR ? cost_ns * LEAST_PAUSE_FACTOR : pause_ns;
    pause_ns = pause_ns > cost_ns * MOST_PAUSE_FACTOR ? cost_ns * MOST_PAUSE_FACTOR : pause_ns;
    sampler->due_ns = start_ns + (pause_ns < SHORTEST_PAUSE_NS ? SHORTEST_PAUSE_NS : pause_ns);
    return is_taken;
}

// What the runs say of an address. Lowers `*until` to where that changes.
static unsigned residence_at(const struct page_runs *runs, size_t *next, uint64_t address,
                             uint64_t *until) {
    while (*next < runs->count && end_of(runs->items[*next]) <= address)
        ++*next;
    if (*next == runs->count)
        return WIRE_NOT_RESIDENT;
    struct wire_pages run = runs->items[*next];
    bool is_inside = run.address <= address;
    uint64_t edge = is_inside ? end_of(run) : run.address;
    *until = edge < *until ? edge : *until;
    return is_inside ? residence_of(run) : WIRE_NOT_RESIDENT;
}

void sampler_report(const struct sampler *sampler,
                    void (*put)(void *context, enum wire_kind kind, const void *fields,
                                size_t size_bytes),
                    void *context) {
    struct wire_pages changes[RUNS_PER_RECORD];
    size_t count = 0, next_old = 0, next_new = 0;
    for (uint64_t address = 0, until; address != UINT64_MAX; address = until) {
        until = UINT64_MAX;
        unsigned was = residence_at(&sampler->runs[!sampler->latest], &next_old, address, &until);
        unsigned is = residence_at(&sampler->runs[sampler->latest], &next_new, address, &until);
        if (is != was)
            changes[count++] = (struct wire_pages){address, (until - address) | is};
        if (count == RUNS_PER_RECORD || (count && until == UINT64_MAX)) {
            put(context, WIRE_RESIDENT, changes, count * sizeof *changes);
            count = 0;
        }
    }
    put(context, WIRE_SAMPLE, &sampler->runs[sampler->latest].resident_bytes, sizeof(uint64_t));
}

void sampler_answer(struct sampler *sampler, struct pool_samples *samples, uint32_t asked) {
    bool was_asked = atomic_load(&samples->answered) != asked;
    sampler->asked_ns += was_asked ? sampler->cost_ns : 0;
    uint64_t run_ns = system_monotonic_ns() - sampler->first_ns;
    bool is_cheap = sampler->cost_ns < LONGEST_WAIT_NS / 2 &&
                    sampler->asked_ns < FIRST_WAITS_NS + run_ns / MOST_PAUSE_FACTOR;
    atomic_store(&samples->worth_ns, is_cheap ? LONGEST_WAIT_NS : 0);
    atomic_store(&samples->answered, asked);
    if (was_asked)
        system_wake(&samples->answered);
}
