#include "runtime/sender/pump.h"

#include "runtime/session.h"
#include "wire/control.h"
#include "wire/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

// Polling more often would keep taking the rings' cache lines from the threads that write them.
enum { SHORTEST_NAP_NS = 500000, LONGEST_NAP_NS = 10000000, RECORDS_WORTH_NO_NAP = 4096 };
// What a SIGKILL can lose, beside a nap.
enum { WRITE_EVERY_NS = 10000000, LOOK_ROUND_EVERY_NS = 20000000 };

static const char NO_MALLOC[] =
    "calls of malloc are not recorded: the executable defines it itself or is linked statically, or the system forbids hooking it";

static void write_frame(struct pump *pump) {
    if (packer_is_empty(&pump->packer))
        return;
    size_t size = packer_end_frame(&pump->packer);
    if (!atomic_load(&pump->failure))
        atomic_store(&pump->failure, outlet_write(&pump->outlet, pump->packer.frame, size));
    pump->written_at_ns = pump->clock.elapsed_ns;
    atomic_fetch_add(&pump->progress, 1);
}

static void pack(struct pump *pump, uint32_t ring, uint64_t header, const uint64_t *fields,
                 uint64_t time_ns) {
    packer_add(&pump->packer, ring, header, fields, time_ns);
    if (packer_is_full(&pump->packer))
        write_frame(pump);
}

static bool take_record(void *context, uint32_t ring, uint64_t header, const uint64_t *fields,
                        uint64_t time_ns) {
    struct pump *pump = context;
    unsigned kind = wire_header_kind(header);
    if (kind == 0 || kind >= WIRE_RESIDENT ||
        wire_header_words(header) < WIRE_HEADER_WORDS + raw_leading_fields(kind))
        return false;
    // What comes before is left over from an earlier recording.
    uint64_t stamp = fields[-1];
    pump->is_current[ring] |= kind == WIRE_THREAD && stamp >= pump->clock.start_stamp;
    if (pump->is_current[ring])
        pack(pump, ring, header, fields, time_ns);
    return true;
}

// A record of the pump's own: its fields, and then a text unless that is NULL.
static void put_with_text(struct pump *pump, enum wire_kind kind, const void *fields,
                          size_t size_bytes, const char *text, uint64_t time_ns) {
    uint64_t words[WIRE_MAX_WORDS] = {0};
    size_t length = text ? strnlen(text, WIRE_MAX_TEXT) : 0;
    memcpy(words, fields, size_bytes);
    memcpy((char *)words + size_bytes, text ? text : "", length);
    size_t count = (size_bytes + length + (text != NULL) + sizeof *words - 1) / sizeof *words;
    pack(pump, pump->packer.ring, wire_header(kind, WIRE_HEADER_WORDS + count, 0), words, time_ns);
}

static void put_now(void *context, enum wire_kind kind, const void *fields, size_t size_bytes) {
    struct pump *pump = context;
    put_with_text(pump, kind, fields, size_bytes, NULL, pump->clock.elapsed_ns);
}

static void put_ending(struct pump *pump, uint64_t ending, const char *detail) {
    uint64_t fields[] = {ending >> 32, (uint32_t)ending};
    put_with_text(pump, WIRE_ENDING, fields, sizeof fields, detail, pump->clock.elapsed_ns);
}

static void describe_run(struct pump *pump) {
    struct {
        struct wire_run run;
        char texts[WIRE_MAX_TEXT];
    } fields = {{system_clock_ns(CLOCK_REALTIME), session.pid, sizeof(void *)}, "Linux x86-64"};
    char *end = fields.texts + strlen(fields.texts) + 1;
    gethostname(end, HOST_NAME_MAX + 1);
    end = stpcpy(end + strlen(end) + 1, "memtrace " MEMTRACE_VERSION) + 1;
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size =
        fd < 0 ? 0 : read(fd, end, (size_t)(fields.texts + sizeof fields.texts - 1 - end));
    if (fd >= 0)
        close(fd);
    for (const char *limit = end + (size > 0 ? size : 0); end < limit; end += strlen(end) + 1)
        fields.run.argument_count++;
    put_now(pump, WIRE_RUN, &fields, (size_t)(end - (char *)&fields));
}

// Of this thread, since the process's own are empty once its first thread has ended.
static bool measure(struct pump *pump) {
    return sampler_take(&pump->sampler,
                        own_file_reopen(&pump->smaps, "/proc/thread-self/smaps", O_RDONLY),
                        own_file_reopen(&pump->pagemap, "/proc/thread-self/pagemap", O_RDONLY));
}

static uint64_t drain(struct pump *pump) {
    uint64_t records = 0;
    const char *problem = pool_problem_text(atomic_load(&pump->pool->problem));
    stamp_clock_read(&pump->clock);
    if (pump->has_stopped)
        return 0;
    struct pool_loss loss = pool_take_loss(pump->pool, &pump->events_lost);
    uint64_t gap[] = {loss.events, stamp_clock_time_ns(&pump->clock, loss.first_stamp),
                      stamp_clock_time_ns(&pump->clock, loss.last_stamp)};
    if (loss.events)
        put_with_text(pump, WIRE_GAP, gap, sizeof gap, NULL, 0);
    if (!merge_drain(&pump->merge, pump->clock.stamp, &records))
        problem = pool_problem_text(POOL_PROBLEM_OVERWRITTEN);
    if (problem) {
        put_ending(pump, pump_ending(WIRE_ENDING_STOPPED, 0), problem);
        write_frame(pump);
        atomic_compare_exchange_strong(&pump->failure, &(int){0}, EIO);
    }
    if (atomic_load(&pump->failure)) {
        pump->has_stopped = true;
        atomic_store(&pump->pool->settings.is_closed, 1);
        session_stop(POOL_PROBLEM_NONE);
    }
    return records;
}

static bool add_mark(void *context, const char *label) {
    struct pump *pump = context;
    drain(pump);
    put_with_text(pump, WIRE_MARK, "", 0, label, pump->clock.elapsed_ns);
    write_frame(pump);
    return !atomic_load(&pump->failure);
}

// After main() has called pthread_exit(), the process ends with its last thread.
static bool is_last_thread(struct pump *pump) {
    enum { FIELDS_TO_THREAD_COUNT = 18 };
    char line[512] = "";
    int fd = own_file_reopen(&pump->status, "/proc/self/stat", O_RDONLY);
    const char *field = pread(fd, line, sizeof line - 1, 0) > 0 ? strrchr(line, ')') : NULL;
    if (!field || strncmp(field, ") Z", 3) != 0)
        return false;
    for (int i = 0; field && i < FIELDS_TO_THREAD_COUNT; i++)
        field = strchr(field + 1, ' ');
    return field && strtol(field, NULL, 10) == 2;
}

// Returns false when nobody else is left.
static bool look_round(struct pump *pump) {
    if (pump->clock.elapsed_ns - pump->looked_round_at_ns < LOOK_ROUND_EVERY_NS)
        return true;
    pump->looked_round_at_ns = pump->clock.elapsed_ns;
    if (pump->control.is_open && own_file_fd(&pump->control) < 0)
        own_file_adopt(&pump->control, control_listen(session.pid));
    if (pump->control.is_open)
        control_serve(pump->control.fd, add_mark, pump);
    return !is_last_thread(pump);
}

static uint64_t sample_and_drain(struct pump *pump) {
    struct pool_samples *samples = &pump->pool->samples;
    uint32_t asked = atomic_load(&samples->asked);
    bool is_due = asked != atomic_load(&samples->answered) ||
                  system_clock_ns(CLOCK_MONOTONIC) >= pump->sampler.due_ns;
    bool is_measured = is_due && !pump->has_stopped && measure(pump);
    uint64_t records = drain(pump);
    if (is_measured)
        sampler_report(&pump->sampler, put_now, pump);
    if (is_due && !pump->has_stopped)
        sampler_answer(&pump->sampler, samples, asked);
    return records;
}

void pump_init(struct pump *pump, struct pool *pool) {
    pump->pool = pump->merge.pool = pool;
    pump->merge.buffer_count = pool->settings.buffer_count;
    pump->merge.clock = &pump->clock;
    pump->merge.sink = take_record;
    pump->merge.context = pump;
}

int pump_begin(struct pump *pump, bool lacks_malloc) {
    struct pool *pool = pump->pool;
    pump->ending = pump->sent_ending = pump->written_at_ns = pump->looked_round_at_ns = 0;
    pump->is_stopping = pump->has_ended = pump->has_stopped = false;
    pump->events_lost = atomic_load(&pool->drops.count);
    atomic_store(&pool->drops.count_seen, pump->events_lost);
    memset(pump->is_current, 0, sizeof pump->is_current);
    atomic_store(&pool->frames, 0);
    atomic_store(&pool->problem, POOL_PROBLEM_NONE);
    atomic_store(&pool->settings.is_closed, 0);
    pool->settings.recorder.owner = session.pid;
    sampler_restart(&pump->sampler);
    stamp_clock_start(&pump->clock, pool->settings.use_shared_clock ? pool : NULL);

    uint8_t header[RAW_HEADER_BYTES];
    packer_start(&pump->packer, header);
    pump->failure = outlet_write(&pump->outlet, header, sizeof header);
    describe_run(pump);
    if (lacks_malloc)
        put_with_text(pump, WIRE_WARNING, "", 0, NO_MALLOC, 0);
    write_frame(pump);
    own_file_adopt(&pump->control, control_listen(session.pid));
    return pump->failure;
}

bool pump_run(struct pump *pump) {
    struct pool_samples *samples = &pump->pool->samples;
    bool is_stopping = false, is_alone = false;
    is_last_thread(pump); // Opens its file now, while the program is waiting for the first flush.
    for (uint64_t nap_ns = SHORTEST_NAP_NS; !is_stopping;) {
        uint32_t bell = atomic_load(&samples->bell), flushes = atomic_load(&pump->flushes_asked);
        is_stopping = atomic_load(&pump->is_stopping) || (is_alone = !look_round(pump));
        uint64_t ending = is_alone ? pump_ending(WIRE_ENDING_EXIT, 0) : atomic_load(&pump->ending);
        uint64_t records = sample_and_drain(pump);
        if (ending != pump->sent_ending)
            put_ending(pump, pump->sent_ending = ending,
                       ending >> 32 == WIRE_ENDING_EXEC ? pump->pool->exec_path : "");
        bool is_awaited = is_stopping || flushes != atomic_load(&pump->flushes_done);
        if (is_awaited || pump->clock.elapsed_ns - pump->written_at_ns >= WRITE_EVERY_NS)
            write_frame(pump);
        if (is_stopping) {
            session_stop(POOL_PROBLEM_NONE);
            atomic_store(&pump->pool->settings.is_closed, 1);
            pump_close_files(pump);
            atomic_store(&pump->has_ended, true);
        }
        if (is_awaited) {
            atomic_store(&pump->flushes_done, flushes);
            system_wake(&pump->flushes_done);
        }
        nap_ns = records ? SHORTEST_NAP_NS : nap_ns + (nap_ns < LONGEST_NAP_NS ? nap_ns / 4 : 0);
        if (records < RECORDS_WORTH_NO_NAP && !is_stopping)
            system_wait(&samples->bell, bell, nap_ns);
    }
    return !is_alone;
}

void pump_close_files(struct pump *pump) {
    outlet_close(&pump->outlet);
    own_file_close(&pump->smaps);
    own_file_close(&pump->pagemap);
    own_file_close(&pump->status);
    own_file_close(&pump->control);
}
