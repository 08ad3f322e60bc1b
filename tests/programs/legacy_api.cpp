// A program written for the legacy MemTrace, which uses all of that API but the socket.
#include "MemTrace.h"
#include "MemTraceInit.h"

#if MEMTRACE_ENABLE
using namespace MemTrace;

static char memory[1 << 20];

struct Early {
    Early() : heap(HeapCreate("Early")) {
        HeapAllocate(heap, (void *)0x1000, 11);
    }
    HeapId heap;
} early;

__attribute__((noinline)) static void LoadTexture(HeapId heap) {
    MEMTRACE_SCOPE(kScopeAsset, "ui\\logo.texture");
    HeapAllocate(heap, memory, 100);
    {
        ScopeHelper helper(kScopeComponent, "Render");
        HeapAllocate(heap, memory + 128, 200);
    }
    HeapAllocate(heap, memory + 512, 300);
}

int main() {
    DummyInitFunction('a');
    AddressAllocate(memory, sizeof memory, "Reserve");
    VirtualCommit(memory, 65536);
    VirtualDecommit(memory + 32768, 32768);
    HeapId heap = HeapCreate("Main");
    HeapAddCore(heap, memory, sizeof memory);
    HeapRemoveCore(heap, memory + 65536, sizeof memory - 65536);
    LoadTexture(heap);

    ScopeKind old_kind;
    const char *old_text;
    PushScope(kScopeComponent, "AI", &old_kind, &old_text);
    HeapAllocate(heap, memory + 1024, 40);
    HeapReallocate(heap, memory + 1024, memory + 2048, 400);
    RestoreScope(old_kind, old_text);
    HeapAllocate(heap, memory + 4096, 500);
    RestoreScope(kScopeAsset, "job.anim");
    HeapAllocate(heap, memory + 8192, 600);
    RestoreScope(kScopeNone, 0);
    HeapAllocate(0, (void *)0x2000, 700);
    UserMark("Level %d", 1);
    Flush();

    HeapFree(early.heap, (void *)0x1000);
    HeapDestroy(early.heap);
    AddressFree(memory);
    return old_kind != kScopeNone;
}
#else
int main() {
    MEMTRACE_SCOPE(MemTrace::kScopeAsset, not_even_declared);
    return MemTrace::HeapId(MemTrace::kScopeNone);
}
#endif
