#include "record/linux/snapshot/process_memory.h"

#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

// A window is small enough to stay in the CPU's cache between the copy and the scan.
enum { WINDOW_BYTES = 256 << 10, PAGEMAP_ENTRIES = 4096 };

static const uint64_t PAGE_IS_PRESENT_OR_SWAPPED = UINT64_C(3) << 62;

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static uint64_t bytes_in(const char *line, const char *field) {
    return starts_with(line, field) ? strtoull(line + strlen(field), NULL, 10) * 1024 : 0;
}

struct area_reading {
    struct memory_area area;
    bool is_shared, is_writable;
    uint64_t resident_bytes, own_bytes;
};

// "START-END PERMISSIONS OFFSET DEVICE INODE NAME"
static struct area_reading begin_area(char *line) {
    struct area_reading reading = {{.start = strtoull(line, &line, 16)}};
    reading.area.end = strtoull(line + (*line == '-'), &line, 16);
    reading.is_writable = starts_with(line, " rw");
    reading.is_shared = strlen(line) > 4 && line[4] == 's';
    reading.area.is_executable = strlen(line) > 4 && line[3] == 'x';
    reading.area.starts_file = starts_with(line, " r") && !reading.is_shared && strchr(line, '/') &&
                               strtoull(line + strcspn(line + 1, " ") + 1, NULL, 16) == 0;
    for (int field = 0; field < 4; field++) {
        line += strspn(line, " ");
        line += strcspn(line, " ");
    }
    const char *name = line + strspn(line, " ");
    bool is_device = starts_with(name, "/dev/") && !starts_with(name, "/dev/zero") &&
                     !starts_with(name, "/dev/shm/");
    reading.area.kind = starts_with(name, "/memfd:memtrace") ? AREA_TRACER
                        : starts_with(name, "[heap]")        ? AREA_BREAK
                        : starts_with(name, "[stack]")       ? AREA_MAIN_STACK
                        : is_device                          ? AREA_BLANK
                                                             : AREA_PLAIN;
    return reading;
}

static struct memory_area end_area(struct area_reading reading, const char *flags) {
    struct memory_area area = reading.area;
    area.is_all_present = reading.resident_bytes == area.end - area.start;
    // A private page that still equals its file can hold no address of this run.
    bool has_contents = reading.own_bytes || strstr(flags, " ht") ||
                        (reading.is_shared && reading.is_writable && reading.resident_bytes);
    if (area.kind == AREA_TRACER)
        return area;
    if (!has_contents || strstr(flags, " io") || strstr(flags, " pf"))
        area.kind = AREA_BLANK;
    else if (area.kind == AREA_PLAIN && strstr(flags, " dd") && strstr(flags, " nh"))
        area.kind = AREA_TRACER;
    return area;
}

static int open_of(pid_t pid, pid_t tid, const char *name) {
    CLEANUP(memory_cleanup) char *path = memory_format("/proc/%d/task/%d/%s", pid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool process_memory_open(struct process_memory *memory, pid_t pid, pid_t tid, struct error *err) {
    *memory = (struct process_memory){tid, open_of(pid, tid, "mem"), open_of(pid, tid, "pagemap"),
                                      .window = memory_zeroed(1, WINDOW_BYTES)};
    int fd = memory->memory_fd >= 0 ? open_of(pid, tid, "smaps") : -1;
    if (fd < 0) {
        int cause = errno;
        error_from_errno(err, "cannot read its memory");
        error_add_hint(err, "it needs /proc, and the right to read /proc/%d/mem", pid);
        errno = cause;
        return false;
    }
    FILE *list = memory_checked(fdopen(fd, "r"));
    CLEANUP(memory_cleanup) char *line = NULL;
    struct area_reading reading = {0};
    for (size_t capacity = 0; getline(&line, &capacity, list) > 0;) {
        if (*line < 'A' || *line > 'Z')
            reading = begin_area(line);
        reading.resident_bytes += bytes_in(line, "Rss:");
        reading.own_bytes += bytes_in(line, "Anonymous:") + bytes_in(line, "Swap:");
        if (starts_with(line, "VmFlags:"))
            array_push(&memory->areas, end_area(reading, line));
    }
    fclose(list);
    errno = 0;
    return memory->areas.count || error_set(err, "the program has ended");
}

void process_memory_close(struct process_memory *memory) {
    if (!memory->window)
        return;
    fd_cleanup(&memory->memory_fd);
    fd_cleanup(&memory->pagemap_fd);
    array_free(&memory->areas);
    free(TAKE(memory->window));
}

// The first that ends after the address.
static size_t area_from(const struct process_memory *memory, uint64_t address) {
    size_t low = 0, high = memory->areas.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (memory->areas.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct memory_area *process_memory_area(const struct process_memory *memory,
                                              uint64_t address) {
    size_t index = area_from(memory, address);
    return index < memory->areas.count && memory->areas.items[index].start <= address
               ? &memory->areas.items[index]
               : NULL;
}

void process_memory_read(const struct process_memory *memory, uint64_t address, void *data,
                         size_t size_bytes) {
    for (size_t done = 0; done < size_bytes;) {
        struct iovec here = {(char *)data + done, size_bytes - done},
                     there = {(void *)(address + done), size_bytes - done};
        ssize_t got = process_vm_readv(memory->tid, &here, 1, &there, 1, 0);
        // The file is slower, but also reads pages that the program has protected.
        if (got <= 0)
            got = pread(memory->memory_fd, here.iov_base, here.iov_len, (off_t)(address + done));
        if (got <= 0) {
            got = (ssize_t)min_u64(here.iov_len, PAGE_BYTES - (address + done) % PAGE_BYTES);
            memset(here.iov_base, 0, (size_t)got);
        }
        done += (size_t)got;
    }
}

uint64_t process_memory_word(const struct process_memory *memory, uint64_t address) {
    uint64_t word;
    process_memory_read(memory, address, &word, sizeof word);
    return word;
}

static void visit_all(const struct process_memory *memory, uint64_t start, uint64_t end,
                      words_visitor *visit, void *context) {
    for (uint64_t address = start; address < end; address += WINDOW_BYTES) {
        size_t size = min_u64(end - address, WINDOW_BYTES);
        process_memory_read(memory, address, memory->window, size);
        visit(context, address, memory->window, size / sizeof *memory->window);
    }
}

static void visit_present(const struct process_memory *memory, uint64_t start, uint64_t end,
                          words_visitor *visit, void *context) {
    uint64_t entries[PAGEMAP_ENTRIES], run_start = start;
    for (uint64_t address = start; address < end;) {
        size_t count = min_u64((end - address) / PAGE_BYTES, PAGEMAP_ENTRIES);
        if (!file_read_at(memory->pagemap_fd, entries, count * sizeof *entries,
                          address / PAGE_BYTES * sizeof *entries))
            break;
        for (size_t i = 0; i < count; i++, address += PAGE_BYTES) {
            if (!(entries[i] & PAGE_IS_PRESENT_OR_SWAPPED)) {
                visit_all(memory, run_start, address, visit, context);
                run_start = address + PAGE_BYTES;
            }
        }
    }
    visit_all(memory, run_start, end, visit, context);
}

void process_memory_each(const struct process_memory *memory, uint64_t start, uint64_t end,
                         words_visitor *visit, void *context) {
    for (size_t i = area_from(memory, start);
         i < memory->areas.count && memory->areas.items[i].start < end; i++) {
        const struct memory_area *area = &memory->areas.items[i];
        uint64_t from = max_u64(start, area->start), to = min_u64(end, area->end);
        if (area->kind != AREA_BLANK)
            (area->is_all_present ? visit_all : visit_present)(
                memory, from - from % PAGE_BYTES, to + -to % PAGE_BYTES, visit, context);
    }
}
