#include "wire/sampler.h"

#include "wire/system.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE_BYTES = 4096, LARGEST_GUARD_BYTES = 1 << 20, ARENA_BYTES = 64 << 20 };
enum { RUNS_PER_RECORD = 512 };

// Sampling takes a tenth of the time at first, and a hundredth once the run is longer.
enum { SHORTEST_PAUSE_NS = 5000000, LEAST_PAUSE_FACTOR = 10, MOST_PAUSE_FACTOR = 100 };
// Marks wait for at most this long each, and in all for this plus a hundredth of the run.
enum { LONGEST_WAIT_NS = POOL_SAMPLE_WAIT_NS, FIRST_WAITS_NS = 200000000 };

// Reading the page map costs about a millisecond for each GiB, resident or not.
static const uint64_t MOST_BYTES_SEARCHED = UINT64_C(64) << 30;

static const uint64_t PAGE_IS_PRESENT = UINT64_C(1) << 63;
// Of a file, or mapped only here. The shared page of zeros is neither, and is not resident.
static const uint64_t PAGE_IS_REAL = UINT64_C(1) << 61 | UINT64_C(1) << 56;

struct area {
    uint64_t start, end, resident_bytes;
    enum wire_residence residence;
    bool is_accessible;
};

struct survey {
    struct sampler *sampler;
    struct page_runs *runs;
    int pagemap_fd;
    struct area before, area;
    uint64_t resident_bytes;
};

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

// Runs before `first_open` are left as they are.
static void add_pages(struct page_runs *runs, size_t first_open, uint64_t address, uint64_t size,
                      enum wire_residence residence) {
    if (runs->count > first_open && end_of(runs->items[runs->count - 1]) == address)
        runs->items[runs->count - 1].size_and_residence += size;
    else if (runs->count < SAMPLER_MAX_RUNS)
        runs->items[runs->count++] = (struct wire_pages){address, size | residence};
}

// Returns how many of the area's resident bytes it did not find.
static uint64_t find_pages(struct survey *survey, uint64_t required_bits) {
    const struct area *area = &survey->area;
    uint64_t *entries = survey->sampler->entries, missing = area->resident_bytes;
    size_t first_run = survey->runs->count;
    for (uint64_t address = area->start;
         missing && address < area->end && address - area->start < MOST_BYTES_SEARCHED;) {
        uint64_t wanted = (area->end - address) / PAGE_BYTES * sizeof *entries;
        ssize_t got = pread(survey->pagemap_fd, entries,
                            wanted < SAMPLER_READ_BYTES ? wanted : SAMPLER_READ_BYTES,
                            (off_t)(address / PAGE_BYTES * sizeof *entries));
        if (got < (ssize_t)sizeof *entries)
            break;
        for (size_t i = 0; missing && i < (size_t)got / sizeof *entries; i++) {
            if (entries[i] & PAGE_IS_PRESENT && entries[i] & required_bits) {
                add_pages(survey->runs, first_run, address, PAGE_BYTES, area->residence);
                missing -= PAGE_BYTES;
            }
            address += PAGE_BYTES;
        }
    }
    return missing;
}

static void place_area(struct survey *survey) {
    const struct area *area = &survey->area;
    size_t first_run = survey->runs->count;
    survey->resident_bytes += area->resident_bytes;
    if (area->resident_bytes == area->end - area->start) {
        add_pages(survey->runs, first_run, area->start, area->resident_bytes, area->residence);
    } else if (find_pages(survey, PAGE_IS_REAL) && area->end - area->start < MOST_BYTES_SEARCHED) {
        // The rest are shared with a forked child.
        survey->runs->count = first_run;
        find_pages(survey, PAGE_IS_PRESENT);
    }
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static enum wire_residence judge_nameless(const struct area *area, const struct area *before) {
    bool follows = before->end == area->start;
    if (area->start % ARENA_BYTES == 0 && area->end - area->start <= ARENA_BYTES)
        return WIRE_IN_ARENA;
    if (follows && !before->is_accessible && before->residence != WIRE_IN_FILE &&
        before->end - before->start <= LARGEST_GUARD_BYTES)
        return WIRE_IN_STACK;

    return follows && before->residence == WIRE_IN_FILE ? WIRE_IN_STATIC_DATA : WIRE_IN_ANONYMOUS;
}

// "START-END PERMISSIONS OFFSET DEVICE INODE NAME"
static void begin_area(struct survey *survey, char *line) {
    struct area *area = &survey->area;
    survey->before = *area;
    *area = (struct area){.start = strtoull(line, &line, 16)};
    area->end = strtoull(line + (*line == '-'), &line, 16);
    area->is_accessible = !starts_with(line, " ---");
    for (int field = 0; field < 4; field++) {
        line += strspn(line, " ");
        line += strcspn(line, " ");
    }
    const char *name = line + strspn(line, " ");
    if (starts_with(name, "/memfd:memtrace") || strstr(name, "/libmemtrace"))
        area->residence = WIRE_IN_TRACER;
    else if (starts_with(name, "[heap]"))
        area->residence = WIRE_IN_BREAK;
    else if (starts_with(name, "[stack"))
        area->residence = WIRE_IN_STACK;
    else if (*name && !starts_with(name, "[anon:"))
        area->residence = WIRE_IN_FILE;
    else
        area->residence = judge_nameless(area, &survey->before);
}

static void read_line(struct survey *survey, char *line) {
    struct area *area = &survey->area;
    if (*line < 'A' || *line > 'Z') {
        begin_area(survey, line);
    } else if (starts_with(line, "Rss:")) {
        area->resident_bytes = strtoull(line + strlen("Rss:"), NULL, 10) * 1024;
    } else if (starts_with(line, "VmFlags:")) {
        // The runtime keeps its own memory out of core dumps and off huge pages.
        if (strstr(line, " dd") && strstr(line, " nh") && area->residence != WIRE_IN_FILE)
            area->residence = WIRE_IN_TRACER;
        // The list can go back when the process changes it meanwhile.
        const struct page_runs *runs = survey->runs;
        if (area->resident_bytes &&
            (!runs->count || end_of(runs->items[runs->count - 1]) <= area->start))
            place_area(survey);
    }
}

static bool read_areas(struct survey *survey, int smaps_fd) {
    char *text = survey->sampler->text;
    size_t kept = 0;
    ssize_t got;
    for (off_t offset = 0;
         (got = pread(smaps_fd, text + kept, SAMPLER_READ_BYTES - kept, offset)) > 0;
         offset += got) {
        char *line = text, *end = text + kept + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            *newline = '\0';
            read_line(survey, line);
        }
        kept = (size_t)(end - line);
        memmove(text, line, kept);
    }
    // A process that ends meanwhile cuts the list short, and then has none.
    return got == 0 && pread(smaps_fd, text, 1, 0) == 1;
}

bool sampler_take(struct sampler *sampler, int smaps_fd, int pagemap_fd) {
    uint64_t start_ns = system_clock_ns(CLOCK_MONOTONIC);
    uint64_t start_cpu_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct survey survey = {sampler, &sampler->runs[!sampler->latest], pagemap_fd};
    survey.runs->count = 0;
    bool is_taken = read_areas(&survey, smaps_fd);
    if (is_taken) {
        sampler->latest = !sampler->latest;
        sampler->resident_bytes = survey.resident_bytes;
    }

    sampler->first_ns = sampler->first_ns ? sampler->first_ns : start_ns;
    uint64_t cost_ns = sampler->cost_ns = system_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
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
    put(context, WIRE_SAMPLE, &sampler->resident_bytes, sizeof sampler->resident_bytes);
}

void sampler_answer(struct sampler *sampler, struct pool_samples *samples, uint32_t asked) {
    bool was_asked = atomic_load(&samples->answered) != asked;
    sampler->asked_ns += was_asked ? sampler->cost_ns : 0;
    uint64_t run_ns = system_clock_ns(CLOCK_MONOTONIC) - sampler->first_ns;
    bool is_cheap = sampler->cost_ns < LONGEST_WAIT_NS / 2 &&
                    sampler->asked_ns < FIRST_WAITS_NS + run_ns / MOST_PAUSE_FACTOR;
    atomic_store(&samples->worth_ns, is_cheap ? LONGEST_WAIT_NS : 0);
    atomic_store(&samples->answered, asked);
    if (was_asked)
        system_wake(&samples->answered);
}
