// The C++ API of Insomniac's MemTrace, over <memtrace/memtrace.h>. Programs written for it compile
// unchanged. Link memtrace's library in place of MemTrace.cpp.
#ifndef MEMTRACE_COMPAT_MEMTRACE_H
#define MEMTRACE_COMPAT_MEMTRACE_H

#include "../memtrace.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

namespace MemTrace {
typedef uint32_t HeapId;
enum ScopeKind { kScopeNone, kScopeAsset, kScopeComponent };
} // namespace MemTrace

#if !MEMTRACE_ENABLE

#define MEMTRACE_SCOPE(kind, text)

#else

#define MEMTRACE_SCOPE(kind, text)                                                                 \
    ::MemTrace::ScopeHelper MEMTRACE_JOIN(memtrace_scope_, __COUNTER__)(kind, text)

namespace MemTrace {

namespace detail {

// A core around the first block, for a moment, tells whether that is malloc's block too.
inline memtrace_heap CreateCrtHeap(const void *block, size_t size) {
    memtrace_heap heap = memtrace_heap_create("CRT Heap", MEMTRACE_PARENT_INFERRED, 0);
    memtrace_heap_add_core(heap, block, size);
    memtrace_heap_remove_core(heap, block, size);
    return heap;
}

// Heap 0 always exists. It holds what the program itself reports of its C allocator.
inline memtrace_heap Heap(HeapId id, const void *block = 0, size_t size = 0) {
    if (id != 0)
        return id;
    static const memtrace_heap crt = CreateCrtHeap(block, size);
    return crt;
}

inline memtrace_scopes Enter(ScopeKind kind, const char *text) {
    if (kind != kScopeNone)
        return memtrace_scope_enter(kind == kScopeAsset ? MEMTRACE_ASSET : MEMTRACE_COMPONENT,
                                    text);
    memtrace_scopes outer = memtrace_scopes_save();
    memtrace_scopes_restore(0);
    return outer;
}

// RestoreScope() is given only a kind and a text, so each thread remembers what they stood for.
struct SavedScope {
    ScopeKind kind;
    const char *text;
    memtrace_scopes scopes;
};

struct ThreadScopes {
    enum { kMostSaved = 32 };
    ScopeKind kind;
    const char *text;
    unsigned top, count; // Of a ring, which forgets the outermost.
    SavedScope saved[kMostSaved];
};

inline ThreadScopes &Current() {
#if defined(_MSC_VER)
    static __declspec(thread) ThreadScopes current;
#else
    static __thread ThreadScopes current;
#endif
    return current;
}

struct Socket {
    char ip[128];
    int port;
};

inline Socket &LastSocket() {
    static Socket last;
    return last;
}

} // namespace detail

inline void InitFile(const char *path) {
    int failure = memtrace_start_file(path, 0);
    if (failure)
        fprintf(stderr, "memtrace: cannot record to %s: %s\n", path ? path : "(null)",
                strerror(failure));
}

inline void InitSocket(const char *ip, int port) {
    int failure = memtrace_start_socket(ip, port, 0);
    if (failure) {
        fprintf(stderr, "memtrace: cannot record to %s:%d: %s\n", ip ? ip : "(null)", port,
                strerror(failure));
        return;
    }
    snprintf(detail::LastSocket().ip, sizeof detail::LastSocket().ip, "%.127s", ip ? ip : "");
    detail::LastSocket().port = port;
}

inline bool GetSocketData(char (&ip)[128], int *port) {
    memcpy(ip, detail::LastSocket().ip, sizeof ip);
    *port = detail::LastSocket().port;
    return ip[0] != '\0';
}

inline void Shutdown() {
    memtrace_shutdown();
}

inline void Flush() {
    memtrace_flush();
}

inline void DummyInitFunction(char) {}

inline void UserMark(const char *format, ...) MEMTRACE_PRINTF;
inline void UserMark(const char *format, ...) {
    if (!memtrace_is_recording())
        return;
    char label[256] = "(null)";
    va_list arguments;
    va_start(arguments, format);
    if (format)
        vsnprintf(label, sizeof label, format, arguments);
    va_end(arguments);
    memtrace_mark("%s", label);
}

inline void AddressAllocate(const void *base, size_t size, const char *name) {
    memtrace_reserve(base, size, name);
}

inline void AddressFree(const void *base) {
    memtrace_release(base);
}

inline void VirtualCommit(const void *base, size_t size) {
    memtrace_commit(base, size);
}

inline void VirtualDecommit(const void *base, size_t size) {
    memtrace_decommit(base, size);
}

// Unlike the original, it gives a heap that works even before recording starts.
inline HeapId HeapCreate(const char *name) {
    return memtrace_heap_create(name, MEMTRACE_PARENT_INFERRED, 0);
}

inline void HeapDestroy(HeapId heap) {
    memtrace_heap_destroy(detail::Heap(heap));
}

inline void HeapAddCore(HeapId heap, const void *base, size_t size) {
    memtrace_heap_add_core(detail::Heap(heap, base, size), base, size);
}

inline void HeapRemoveCore(HeapId heap, const void *base, size_t size) {
    memtrace_heap_remove_core(detail::Heap(heap), base, size);
}

inline void HeapAllocate(HeapId heap, const void *ptr, size_t size) {
    memtrace_allocate(detail::Heap(heap, ptr, size), ptr, size);
}

inline void HeapReallocate(HeapId heap, const void *old_ptr, const void *new_ptr, size_t new_size) {
    memtrace_reallocate(detail::Heap(heap), old_ptr, new_ptr, new_size);
}

inline void HeapFree(HeapId heap, const void *ptr) {
    memtrace_free(detail::Heap(heap), ptr);
}

inline void PushScope(ScopeKind kind, const char *text, ScopeKind *old_kind,
                      const char **old_text) {
    detail::ThreadScopes &current = detail::Current();
    detail::SavedScope outer = {current.kind, current.text, detail::Enter(kind, text)};
    current.saved[current.top++ % current.kMostSaved] = outer;
    current.count += current.count < current.kMostSaved;
    current.kind = kind;
    current.text = text;
    *old_kind = outer.kind;
    *old_text = outer.text;
}

// A scope that this thread never left, such as a job's, starts a chain of its own.
inline void RestoreScope(ScopeKind kind, const char *text) {
    detail::ThreadScopes &current = detail::Current();
    current.kind = kind;
    current.text = text;
    for (unsigned back = 1; back <= current.count; back++) {
        const detail::SavedScope &saved = current.saved[(current.top - back) % current.kMostSaved];
        if (saved.kind == kind && saved.text == text) {
            memtrace_scopes_restore(saved.scopes);
            current.top -= back;
            current.count -= back;
            return;
        }
    }
    memtrace_scopes_restore(0);
    detail::Enter(kind, text);
}

class ScopeHelper {
  public:
    ScopeHelper(ScopeKind kind, const char *text) {
        detail::ThreadScopes &current = detail::Current();
        detail::SavedScope outer = {current.kind, current.text, detail::Enter(kind, text)};
        outer_ = outer;
        current.kind = kind;
        current.text = text;
    }

    ~ScopeHelper() {
        detail::ThreadScopes &current = detail::Current();
        current.kind = outer_.kind;
        current.text = outer_.text;
        memtrace_scopes_restore(outer_.scopes);
    }

  private:
    ScopeHelper(const ScopeHelper &);
    ScopeHelper &operator=(const ScopeHelper &);

    detail::SavedScope outer_;
};

} // namespace MemTrace

#endif
#endif
