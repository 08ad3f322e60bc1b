#include "wire/system.h"

#include "wire/windows/win32.h"

// All of it counts against the commit limit, touched or not.
enum { RING_MEMORY_BYTES = 64 << 20 };

static const uint64_t NS_PER_SECOND = 1000000000;

const char *system_platform(void) {
    return "Windows x86-64";
}

void system_host_name(char *name, size_t capacity) {
    wchar_t wide[MAX_COMPUTERNAME_LENGTH + 1] = L"";
    DWORD error = GetLastError(), length = MAX_COMPUTERNAME_LENGTH + 1;
    GetComputerNameW(wide, &length);
    win32_to_utf8(wide, -1, name, capacity);
    SetLastError(error);
}

uint64_t system_monotonic_ns(void) {
    static _Atomic uint64_t known_rate;
    LARGE_INTEGER value;
    uint64_t rate = atomic_load_explicit(&known_rate, memory_order_relaxed);
    if (!rate) {
        QueryPerformanceFrequency(&value);
        atomic_store(&known_rate, rate = (uint64_t)value.QuadPart);
    }
    QueryPerformanceCounter(&value);
    uint64_t ticks = (uint64_t)value.QuadPart;
    // The usual rate needs no division.
    return rate == NS_PER_SECOND / 100
               ? ticks * 100
               : ticks / rate * NS_PER_SECOND + ticks % rate * NS_PER_SECOND / rate;
}

uint64_t system_unix_ns(void) {
    const uint64_t ticks_before_1970 = UINT64_C(116444736000000000);
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return (((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) - ticks_before_1970) * 100;
}

// A thread's own time moves in steps of 16 ms.
uint64_t system_thread_ns(void) {
    return system_monotonic_ns();
}

bool system_counters_agree(void) {
    return false;
}

// It polls, since Windows cannot wait on a word that another process changes.
void system_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    uint64_t deadline_ns = system_monotonic_ns() + timeout_ns;
    while (atomic_load(word) == expected && system_monotonic_ns() < deadline_ns)
        Sleep(1);
}

void system_wake(_Atomic uint32_t *word) {
    (void)word;
}

// VirtualAlloc() itself may be hooked in the module that we are linked into.
void *system_map(size_t size_bytes) {
    DWORD error = GetLastError();
    HANDLE self = GetCurrentProcess();
    void *memory = VirtualAllocEx(self, NULL, size_bytes, MEM_RESERVE, WIN32_OWN_PROTECTION);
    if (memory && !VirtualAllocEx(self, memory, size_bytes, MEM_COMMIT, PAGE_READWRITE)) {
        VirtualFreeEx(self, memory, 0, MEM_RELEASE);
        memory = NULL;
    }
    SetLastError(error);
    return memory;
}

void system_unmap(void *memory, size_t size_bytes) {
    (void)size_bytes;
    DWORD error = GetLastError();
    VirtualFreeEx(GetCurrentProcess(), memory, 0, MEM_RELEASE);
    SetLastError(error);
}

// A view of shared memory cannot grow here, so a pool is mapped whole.
void *system_extend(void *memory, size_t size_bytes, size_t new_size_bytes) {
    (void)memory, (void)size_bytes, (void)new_size_bytes;
    return NULL;
}

uint64_t system_address_limit_bytes(void) {
    return UINT64_MAX;
}

uint64_t system_spare_bytes(void) {
    return RING_MEMORY_BYTES;
}
