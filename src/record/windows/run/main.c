// memtrace-run.exe: starts a Windows program with the runtime in it, and reads its rings from
// outside. So the program gets no extra thread, and however it ends, its last event is in the
// recording.
#include "record/windows/run/failure.h"
#include "record/windows/run/request.h"
#include "runtime/send/pump.h"
#include "wire/system.h"
#include "wire/windows/command_line.h"
#include "wire/windows/inject/inject.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static const uint64_t NS_PER_SECOND = 1000000000;
static const char CHECK_COLLECTOR[] =
    "check that `memtrace serve` runs there, with a --listen that this machine can reach";

static struct request request;
static struct pump pump;

// The old C runtime has no words for the network's errors.
static const char *explain(int failure) {
    if (*pump.delivery.link.reason)
        return pump.delivery.link.reason;
    return failure == ECONNREFUSED ? "nothing listens there"
           : failure == EPROTO     ? "what listens there is no memtrace collector"
           : failure == EBUSY      ? "another program is writing it"
           : failure > EILSEQ      ? "there is no connection"
                                   : strerror(failure);
}

static void reach_collector(void) {
    struct endpoint endpoint;
    int failure = endpoint_find(
        &endpoint, request.collector, 0, getenv("MEMTRACE_TOKEN"),
        (struct name_service){.find = socket_find_addresses, .release = freeaddrinfo});
    if (failure)
        fail(STATUS_OWN_FAILURE, request.collector,
             failure == EINVAL ? "--connect does not take that" : "no such host is known",
             "give HOST, HOST:PORT or [IPV6]:PORT");
    pump.delivery.is_remote = true;
    pump_aim(&pump, &endpoint);
    pump.delivery.link.extra_patience_ns = 16 * NS_PER_SECOND;
    failure = link_connect(&pump.delivery.link, NS_PER_SECOND);
    if (pump.delivery.link.state == LINK_REFUSED)
        fail(STATUS_OWN_FAILURE, request.collector, explain(failure),
             "set MEMTRACE_TOKEN, or write TOKEN@HOST");
    if (failure)
        say("warning", "still trying to reach the collector", explain(failure));
}

static void open_output(DWORD pid) {
    const char *name = request.program;
    for (const char *at = name; *at; at++)
        name = strchr("\\/:", *at) ? at + 1 : name;
    const char *dot = strrchr(name, '.');
    if (!*request.output)
        snprintf(request.output, sizeof request.output, "%.*s.%lu.raw",
                 (int)(dot ? (size_t)(dot - name) : strlen(name)), name, pid);
    int failure = raw_file_create(&pump.delivery.raw_file, request.output);
    if (failure)
        fail(STATUS_OWN_FAILURE, request.output, explain(failure),
             "name a file that can be written, with -o");
}

static HANDLE make_pool(void) {
    uint32_t buffer_count = pool_allowed_buffers(UINT64_MAX);
    HANDLE mapping = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0,
                                        (DWORD)pool_size_bytes(buffer_count), NULL);
    struct pool *pool = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0) : NULL;
    if (!pool)
        fail(STATUS_OWN_FAILURE, "cannot make memory to share with the program",
             system_error_text(GetLastError()), "free some memory");
    pool->settings.buffer_count = buffer_count;
    pool->settings.ring_buffer_limit = POOL_DEFAULT_RING_BYTES / POOL_BUFFER_BYTES;
    pool->settings.record_free_stacks = !request.lacks_free_stacks;
    pool->settings.use_shared_clock = true;
    pool->settings.follows_forks = true; // It cannot, so the trace will say that it lacks them.
    pool->settings.max_wait_ns =
        request.drops_when_full ? 0 : POOL_DEFAULT_WAIT_SECONDS * NS_PER_SECOND;
    atomic_store(&pool->settings.recorder.owner, (uint32_t)GetCurrentProcessId());
    static struct pool_view view;
    pool_view_of_whole(&view, pool, buffer_count);
    pump_init(&pump, &view);
    return mapping;
}

static PROCESS_INFORMATION create_program(void) {
    STARTUPINFOW startup;
    PROCESS_INFORMATION made;
    GetStartupInfoW(&startup);
    wchar_t *command = _wcsdup(request.command);
    bool is_made = command && CreateProcessW(NULL, command, NULL, NULL, TRUE, CREATE_SUSPENDED,
                                             NULL, NULL, &startup, &made);
    DWORD error = GetLastError();
    free(command);
    if (!is_made && win32_errno_of(error) == ENOENT)
        fail(STATUS_NOT_THERE, request.program, "there is no such program",
             "check the name, or give its full path");
    if (!is_made)
        fail(STATUS_CANNOT_RUN, request.program, system_error_text(error),
             "name a 64-bit .exe that you may run");
    failure_ends_process(made.hProcess);
    return made;
}

// The program gets Ctrl-C too, and decides.
static BOOL WINAPI on_console_event(DWORD event) {
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

static DWORD WINAPI await_program(void *process) {
    DWORD status = STATUS_OWN_FAILURE;
    WaitForSingleObject(process, INFINITE);
    GetExitCodeProcess(process, &status);
    enum ending ending = win32_is_exception(status)                ? ENDING_EXCEPTION
                         : atomic_load(&pump.pool->has_begun_exit) ? ENDING_EXIT
                                                                   : ENDING_ABRUPT_EXIT;
    atomic_store(&pump.ending, pump_ending(ending, (int)status));
    atomic_store(&pump.is_stopping, true);
    system_ring(&pump.pool->rss.bell);
    return 0;
}

static void record(PROCESS_INFORMATION program) {
    static char arguments[WIRE_MAX_PATH];
    pump.monitor.process = program.hProcess;
    pump.monitor.pids[0] = program.dwProcessId;
    pump.monitor.pids[1] = GetCurrentProcessId();
    pump.finish_patience_ns = 10 * NS_PER_SECOND;
    stamp_clock_start(&pump.clock, pump.pool);
    delivery_begin(&pump.delivery,
                   (struct wire_run){.started_unix_ns = system_unix_ns(),
                                     .pid = program.dwProcessId,
                                     .pointer_bytes = sizeof(void *)},
                   arguments, command_line_split(request.command, arguments, sizeof arguments),
                   NULL);
    pump_begin(&pump);
    HANDLE waiter = CreateThread(NULL, 0, await_program, program.hProcess, 0, NULL);
    if (!waiter)
        fail(STATUS_OWN_FAILURE, "cannot start a thread", system_error_text(GetLastError()),
             "free some memory");
    SetConsoleCtrlHandler(on_console_event, TRUE);
    failure_ends_process(NULL);
    ResumeThread(program.hThread);
    pump_run(&pump);
    WaitForSingleObject(waiter, INFINITE);
}

static void conclude(void) {
    int failure = atomic_load(&pump.flush_failure);
    const char *where = pump.delivery.is_remote ? request.collector : request.output;
    if (!atomic_load(&pump.pool->ring_count))
        fail(STATUS_OWN_FAILURE, request.program, "it ended before the runtime could start in it",
             "check that it runs by itself; a .NET or a packed program has to link memtrace");
    if (failure && failure != ECANCELED &&
        !(pump.delivery.is_remote && pump.delivery.streams_begun))
        fail(STATUS_OWN_FAILURE, where, explain(failure),
             pump.delivery.is_remote ? CHECK_COLLECTOR : "the file has the run up to there");
    if (failure)
        say("warning", "the collector lacks the end of the run", explain(failure));
    else if (!request.is_quiet)
        say("memtrace", pump.delivery.is_remote ? "sent to" : "wrote", where);
}

int main(void) {
    request_read(&request, GetCommandLineW());
    HANDLE pool = make_pool();
    if (*request.collector)
        reach_collector();
    PROCESS_INFORMATION program = create_program();
    struct inject_failure failure;
    if (!inject_runtime(program.hProcess, (struct handover){.pool = pool}, &failure))
        fail(STATUS_OWN_FAILURE, request.program,
             failure.cause ? failure.cause : system_error_text(failure.error), failure.hint);
    if (!*request.collector)
        open_output(program.dwProcessId);
    record(program);
    conclude();
    return (int)(uint32_t)atomic_load(&pump.ending);
}
