// LocalAlloc() and its kin, and what Windows may do where Wine does not.
#include "../common.h"

#include <objbase.h>
#include <windows.h>

FRAME static void local_blocks(void) {
    void *local = announce(LocalAlloc(LPTR, 6001), 6001);
    CHECK(!LocalReAlloc(local, opaque(SIZE_MAX / 2), LMEM_MOVEABLE));
    local = announce(LocalReAlloc(local, 60002, LMEM_MOVEABLE), 60002);
    CHECK(!LocalFree(local));

    CHECK(!GlobalFree(announce(GlobalAlloc(GMEM_FIXED, 6003), 6003)));
    HGLOBAL moveable = GlobalAlloc(GMEM_MOVEABLE, 6004);
    announce(GlobalLock(moveable), 6004);
    CHECK(!GlobalUnlock(moveable)); // So no lock of the runtime's is left on it.
    CHECK(GlobalReAlloc(moveable, 60005, 0) == moveable);
    announce(GlobalLock(moveable), 60005);
    GlobalUnlock(moveable);
    CHECK(!GlobalFree(moveable));

    void *task = announce(CoTaskMemAlloc(6006), 6006);
    task = announce(CoTaskMemRealloc(task, 60007), 60007);
    CoTaskMemFree(task);
    CHECK(!CoTaskMemRealloc(announce(CoTaskMemRealloc(NULL, 6008), 6008), 0));
}

FRAME static void shared_with_the_system(void) {
    int count;
    wchar_t *text;
    IStream *stream;
    CHECK(!LocalFree(CommandLineToArgvW(L"a b", &count)));
    CHECK(StringFromCLSID(&IID_IUnknown, &text) == S_OK);
    CoTaskMemFree(text);
    CHECK(CreateStreamOnHGlobal(GlobalAlloc(GMEM_MOVEABLE, 6009), TRUE, &stream) == S_OK);
    stream->lpVtbl->Release(stream);
}

// More than the runtime's first tables hold. It frees all but ten.
FRAME static void many_local_blocks(void) {
    static void *blocks[50000];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = LocalAlloc(LMEM_FIXED, 24);
    for (size_t i = 10; i < COUNT_OF(blocks); i++)
        CHECK(!LocalFree(blocks[i]));
}

static void write_anywhere(void *place, const void *bytes, size_t size) {
    DWORD protection;
    CHECK(VirtualProtect(place, size, PAGE_READWRITE, &protection));
    memcpy(place, bytes, size);
    CHECK(VirtualProtect(place, size, protection, &protection));
}

FRAME static void of_a_later_version(void) {
    keep(malloc(6101));
}

FRAME static void unknown_unwind_data(void) {
    DWORD64 image;
    RUNTIME_FUNCTION *function = RtlLookupFunctionEntry((DWORD64)of_a_later_version, &image, NULL);
    uint8_t *version_and_flags = (uint8_t *)image + function->UnwindData;
    write_anywhere(version_and_flags, &(uint8_t){*version_and_flags | 7}, 1);
    of_a_later_version();
    keep(NULL);
}

struct loader_notice {
    ULONG flags;
    void *path, *name;
    char *module;
};

static int swaps;

// Exchanges the plugin's bound imports with what they were in its file.
static void CALLBACK swap_imports(ULONG reason, const struct loader_notice *notice, void *unbinds) {
    static uint64_t bound[256];
    if (reason != 1 || notice->module != (char *)GetModuleHandleA("plugin.dll"))
        return;
    CHECK(swaps++ == !unbinds);
    char *image = notice->module;
    IMAGE_NT_HEADERS *headers = (void *)(image + ((IMAGE_DOS_HEADER *)image)->e_lfanew);
    IMAGE_IMPORT_DESCRIPTOR *library =
        (void *)(image + headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT]
                             .VirtualAddress);
    for (uint64_t *kept = bound; library->Name; library++) {
        uint64_t *slot = (void *)(image + library->FirstThunk);
        for (uint64_t *name = (void *)(image + library->OriginalFirstThunk); *name;
             name++, slot++, kept++) {
            CHECK(kept < bound + COUNT_OF(bound));
            if (unbinds)
                *kept = *slot;
            write_anywhere(slot, unbinds ? name : kept, sizeof *slot);
        }
    }
}

// Wine binds a DLL's imports before it tells of it, and Microsoft documents the other order. Two
// listeners around the runtime's make it look so. In Wine, a cookie is a link in the list of those.
static void told_before_binding(void) {
    LONG(NTAPI * listen)
    (ULONG, void *, void *, LIST_ENTRY **) =
        (void *)GetProcAddress(GetModuleHandleA("ntdll.dll"), "LdrRegisterDllNotification");
    LIST_ENTRY *first, *last;
    CHECK(listen(0, swap_imports, NULL, &last) == 0 && listen(0, swap_imports, "", &first) == 0);
    LIST_ENTRY *head = first->Flink;
    last->Flink = head;
    head->Blink = last;
    *first = (LIST_ENTRY){.Flink = head->Flink, .Blink = head};
    first->Flink->Blink = first;
    head->Flink = first;
    CHECK(FreeLibrary(LoadLibraryA(getenv("PLUGIN"))));
    CHECK(swaps == 2);
}

int main(int argc, char **argv) {
    SCENARIO(local_blocks)
    SCENARIO(shared_with_the_system)
    SCENARIO(many_local_blocks)
    SCENARIO(unknown_unwind_data)
    SCENARIO(told_before_binding)
    return NO_SUCH_SCENARIO;
}
