#include "runtime/windows/modules.h"

#include "runtime/hooks/windows/hooks.h"
#include "runtime/send/state/storage.h"
#include "runtime/windows/image.h"
#include "runtime/write/events.h"
#include "runtime/write/notices.h"

#include <psapi.h>
#include <string.h>

enum { MOST_AT_START = 4096, MOST_PATH_UNITS = WIRE_MAX_PATH / 3, LOADED = 1 };

typedef BOOL WINAPI entry_point_function(HINSTANCE module, DWORD reason, void *is_at_start);

struct module {
    struct module *next;
    enum module_role role;
    DWORD loading_thread;          // Until that has hooked it again.
    struct loader_entry *diverted; // While its entry point is ours.
    bool is_sent, is_gone;
    struct wire_module record;
    size_t path_length;
    char path[];
};

struct counted_text {
    USHORT size_bytes, capacity_bytes;
    const wchar_t *text;
};

// The start of LDR_DATA_TABLE_ENTRY.
struct loader_entry {
    LIST_ENTRY links[3];
    HMODULE module;
    entry_point_function *entry_point;
    ULONG image_bytes;
    struct counted_text path;
};

struct loader_notice {
    ULONG flags;
    const struct counted_text *path, *name;
    HMODULE module;
};

typedef void CALLBACK loader_listener(ULONG reason, const struct loader_notice *notice,
                                      void *context);
typedef LONG NTAPI register_function(ULONG flags, loader_listener *listener, void *context,
                                     void **cookie);

struct modules_shared modules_shared;

// The loader's lock may be held when this one is taken, so nothing under it may need that. While it
// is held, no listed module can be unloaded.
static SRWLOCK lock = SRWLOCK_INIT;
static struct module *first_module;
static struct storage storage;
static bool has_failed;

static HMODULE handle_of(const struct module *module) {
    return (HMODULE)(uintptr_t)module->record.start_addr;
}

// Where it is, or else where a new one goes.
static struct module **place_of(HMODULE handle) {
    struct module **place = &first_module;
    while (*place && ((*place)->is_gone || handle_of(*place) != handle))
        place = &(*place)->next;
    return place;
}

static void hook_all(DWORD loading_thread) {
    for (struct module *module = first_module; module; module = module->next) {
        if (module->is_gone || (loading_thread && module->loading_thread != loading_thread))
            continue;
        has_failed |= !hooks_put_into(handle_of(module), module->role);
        module->loading_thread = loading_thread ? 0 : module->loading_thread;
    }
}

static void add(HMODULE handle, const wchar_t *wide_path, ptrdiff_t length, DWORD loading_thread) {
    static char path[WIRE_MAX_PATH];
    struct module **place = place_of(handle);
    size_t path_length = win32_to_utf8(wide_path, length, path, sizeof path);
    struct module *module = *place ? NULL : storage_take(&storage, sizeof *module + path_length);
    if (!module)
        return;
    memset(module, 0, sizeof *module);
    module->role = hooks_meet_module(handle, path);
    module->loading_thread = loading_thread;
    module->path_length = path_length;
    module->record = image_describe(handle);
    module->record.is_runtime = module->role == ROLE_RUNTIME;
    memcpy(module->path, path, path_length);
    *place = module;
    // Modules that came before their C runtime have imports that were not known to be its.
    if (loading_thread && module->role == ROLE_CRT)
        hook_all(0);
    else if (loading_thread)
        has_failed |= !hooks_put_into(handle, module->role);
}

static void send_load(struct ring_writer *writer, const struct module *module) {
    struct text path = {.start = module->path, .length = module->path_length};
    ring_writer_put(writer, &(struct notice){.kind = WIRE_MODULE_LOAD,
                                             .need = RECORD_REQUIRED,
                                             .fields = &module->record,
                                             .texts = {path}});
}

static void send_unload(struct ring_writer *writer, const struct module *module) {
    struct wire_address start = {.address = module->record.start_addr};
    ring_writer_put(
        writer,
        &(struct notice){.kind = WIRE_MODULE_UNLOAD, .need = RECORD_REQUIRED, .fields = &start});
}

// With no writer, it only drops those that are gone.
static void send_changes(struct ring_writer *writer) {
    for (struct module **place = &first_module, *module; (module = *place) != NULL;) {
        if (writer && module->is_gone && module->is_sent)
            send_unload(writer, module);
        else if (writer && !module->is_gone && !module->is_sent)
            send_load(writer, module);
        module->is_sent |= writer != NULL;
        if (module->is_gone) {
            *place = module->next;
            storage_give_back(&storage, module, sizeof *module + module->path_length);
        } else {
            place = &module->next;
        }
    }
}

static entry_point_function *own_entry_point(HMODULE handle) {
    DWORD offset = image_headers(handle)->OptionalHeader.AddressOfEntryPoint;
    return offset ? (entry_point_function *)((uintptr_t)handle + offset) : NULL;
}

static BOOL WINAPI hook_and_enter(HINSTANCE handle, DWORD reason, void *is_at_start) {
    DWORD error = GetLastError();
    AcquireSRWLockExclusive(&lock);
    struct module *module = *place_of(handle);
    if (module && module->diverted) {
        module->diverted->entry_point = own_entry_point(handle);
        module->diverted = NULL;
    }
    hook_all(0); // Those that came with it, and have no entry point, are bound by now too.
    ReleaseSRWLockExclusive(&lock);
    SetLastError(error);
    return own_entry_point(handle)(handle, reason, is_at_start);
}

// Microsoft documents that the notice comes "before dynamic linking takes place". Such a module
// gets its hooks when the loader calls its entry point, which it takes from its own list. The
// notice's path lies in that list's entry. Returns false if that proves not to be so.
static bool hook_once_bound(struct module *module, const struct loader_notice *notice) {
    entry_point_function *own = own_entry_point(notice->module);
    if (!own || !(module->role & ROLES_ABOVE_KERNEL) || image_is_bound(notice->module))
        return true;
    struct loader_entry *entry =
        (struct loader_entry *)((uintptr_t)notice->path - offsetof(struct loader_entry, path));
    if (!os_is_readable((uintptr_t)entry) || entry->module != notice->module ||
        entry->entry_point != own)
        return false;
    module->diverted = entry;
    entry->entry_point = hook_and_enter;
    return true;
}

static void CALLBACK on_change(ULONG reason, const struct loader_notice *notice, void *context) {
    (void)context;
    DWORD error = GetLastError();
    AcquireSRWLockExclusive(&lock);
    struct module *known = *place_of(notice->module);
    bool is_hooked_in_time = true;
    if (reason == LOADED) {
        add(notice->module, notice->path->text, notice->path->size_bytes / 2, GetCurrentThreadId());
        known = *place_of(notice->module);
        is_hooked_in_time = !known || hook_once_bound(known, notice);
    } else if (known) {
        known->is_gone = true;
        hooks_crt_forget(notice->module);
        hooks_com_forget(notice->module);
        if (unwind_rules_have_started()) // Not in a process that is only watched for children.
            unwind_rules_forget((uintptr_t)known->record.start_addr,
                                (uintptr_t)known->record.end_addr);
        atomic_fetch_add(&modules_shared.epoch, 1);
    }
    if (!tracer_is_recording())
        send_changes(NULL);
    ReleaseSRWLockExclusive(&lock);
    events_follow_loader();
    if (!is_hooked_in_time && hooks_are_recording())
        notice_warning(LACK_ALLOCATOR, "a DLL got its hooks only after it had started, so its "
                                       "first blocks are not recorded; import it from the "
                                       "executable, rather than load it later");
    SetLastError(error);
}

static bool start_watch(void) {
    static HMODULE handles[MOST_AT_START];
    void *cookie;
    DWORD size_bytes = 0;
    register_function *listen =
        (register_function *)win32_function(L"ntdll.dll", "LdrRegisterDllNotification");
    if (!listen || listen(0, on_change, NULL, &cookie) != 0 ||
        !K32EnumProcessModules(GetCurrentProcess(), handles, sizeof handles, &size_bytes))
        return false;
    for (size_t i = 0; i < size_bytes / sizeof(HMODULE) && i < MOST_AT_START; i++) {
        wchar_t path[MOST_PATH_UNITS];
        HMODULE held;
        if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (const wchar_t *)handles[i],
                                &held))
            continue;
        DWORD length = GetModuleFileNameW(held, path, MOST_PATH_UNITS);
        AcquireSRWLockExclusive(&lock);
        add(held, path, (ptrdiff_t)length, 0);
        ReleaseSRWLockExclusive(&lock);
        FreeLibrary(held);
    }
    return true;
}

bool modules_hook_all(void) {
    static bool is_watching;
    is_watching = is_watching || start_watch();
    AcquireSRWLockExclusive(&lock);
    hook_all(0);
    bool is_done = is_watching && !has_failed;
    ReleaseSRWLockExclusive(&lock);
    return is_done;
}

void modules_hook_newest(void) {
    DWORD error = GetLastError();
    AcquireSRWLockExclusive(&lock);
    hook_all(GetCurrentThreadId());
    ReleaseSRWLockExclusive(&lock);
    SetLastError(error);
}

void modules_start(struct ring_writer *writer) {
    AcquireSRWLockExclusive(&lock);
    for (struct module *module = first_module; module; module = module->next)
        module->is_sent = false;
    send_changes(writer);
    ReleaseSRWLockExclusive(&lock);
}

void modules_send_again(struct ring_writer *writer) {
    modules_start(writer);
}

void modules_update(struct ring_writer *writer) {
    AcquireSRWLockExclusive(&lock);
    send_changes(writer);
    ReleaseSRWLockExclusive(&lock);
}
