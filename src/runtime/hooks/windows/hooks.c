#include "runtime/hooks/windows/hooks.h"

#include "runtime/windows/image.h"

#include <string.h>

enum { MOST_BINDINGS = 96 };

// kernel32.dll has stubs for some of kernelbase.dll's functions, and modules import either.
struct binding {
    any_function *function;
    const struct system_hook *hook;
    bool is_for_memory;
};

_Atomic DWORD hooks_ignored_thread;

static struct binding bindings[MOST_BINDINGS];
static size_t binding_count;
static atomic_bool hooks_memory;
static char windows_directory[MAX_PATH];
static HMODULE own_module;

static void bind_all(const struct system_hook *hooks, bool is_for_memory) {
    for (const struct system_hook *hook = hooks; hook->name; hook++) {
        any_function *outer = win32_function(L"kernel32.dll", hook->name);
        any_function *inner = win32_function(L"kernelbase.dll", hook->name);
        *hook->real = outer ? outer : inner;
        if (outer)
            bindings[binding_count++] =
                (struct binding){.function = outer, .hook = hook, .is_for_memory = is_for_memory};
        if (inner && inner != outer)
            bindings[binding_count++] =
                (struct binding){.function = inner, .hook = hook, .is_for_memory = is_for_memory};
    }
}

void hooks_start(bool wants_memory) {
    if (!binding_count) {
        wchar_t directory[MAX_PATH] = L"";
        GetSystemWindowsDirectoryW(directory, MAX_PATH);
        win32_to_utf8(directory, -1, windows_directory, sizeof windows_directory);
        // Hooks and a thread must not outlive their code.
        GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                           (const wchar_t *)bindings, &own_module);
        bind_all(HEAP_HOOKS, true);
        bind_all(LOCAL_HOOKS, true);
        bind_all(PROCESS_HOOKS, false);
        bind_all(CHILD_HOOKS, false);
    }
    if (wants_memory)
        atomic_store(&hooks_memory, true);
}

// Of ASCII only, since the locale's functions may allocate.
static bool starts_with_any_case(const char *text, const char *prefix) {
    for (; *prefix; text++, prefix++)
        if (*text != *prefix &&
            !((*text ^ *prefix) == 0x20 && (*text | 0x20) >= 'a' && (*text | 0x20) <= 'z'))
            return false;
    return true;
}

enum module_role hooks_meet_module(HMODULE module, const char *path) {
    const char *slash = strrchr(path, '\\'), *name = slash ? slash + 1 : path;
#ifdef MEMTRACE_BUILDS_DLL
    if (module == own_module)
        return ROLE_RUNTIME;
#endif
    if (starts_with_any_case(name, "ntdll.dll") || starts_with_any_case(name, "kernel32.dll") ||
        starts_with_any_case(name, "kernelbase.dll"))
        return ROLE_KERNEL;
    if (starts_with_any_case(name, "combase.dll"))
        hooks_com_meet(module);
    bool is_old = starts_with_any_case(name, "msvcrt.dll");
    if ((is_old || starts_with_any_case(name, "ucrtbase.dll")) && hooks_crt_meet(module, is_old))
        return ROLE_CRT;
    // Any other C runtime is seen as one that is linked statically is: through the Heap functions.
    bool is_system = starts_with_any_case(path, windows_directory) &&
                     path[strlen(windows_directory)] == '\\' && module != GetModuleHandleW(NULL) &&
                     !starts_with_any_case(name, "msvcr") &&
                     !starts_with_any_case(name, "ucrtbase");
    return is_system ? ROLE_SYSTEM : ROLE_PROGRAM;
}

any_function *hooks_find(any_function *function, enum module_role role) {
    bool wants_memory = atomic_load(&hooks_memory);
    for (const struct binding *binding = bindings; binding < bindings + binding_count; binding++)
        if (binding->function == function && binding->hook->roles & role &&
            (wants_memory || !binding->is_for_memory))
            return binding->hook->hook;
    if (!wants_memory)
        return NULL;
    any_function *hook = hooks_crt_find(function);
    return hook ? hook : hooks_com_find(function, role);
}

struct pass {
    enum module_role role;
    bool has_failed;
};

static void consider(any_function **slot, void *context) {
    struct pass *pass = context;
    any_function *hook = hooks_find(*slot, pass->role);
    pass->has_failed |= hook && !image_write((void *)slot, &hook, sizeof hook);
}

bool hooks_put_into(HMODULE module, enum module_role role) {
    struct pass pass = {.role = role};
    // Until then the loader may be writing to the table, and would write over the hooks.
    if (role & ROLES_ABOVE_KERNEL && image_is_bound(module))
        image_each_import(module, consider, &pass);
    return !pass.has_failed;
}
