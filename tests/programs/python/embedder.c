// Runs each argument after the first as a script, in a Python of its own from that library.
#include <dlfcn.h>
#include <stddef.h>

__attribute__((noipa)) static int run_script(void *python, const char *script) {
    void (*initialize)(void) = dlsym(python, "Py_Initialize");
    int (*run)(const char *, void *) = dlsym(python, "PyRun_SimpleStringFlags");
    int (*finalize)(void) = dlsym(python, "Py_FinalizeEx");
    initialize();
    return run(script, NULL) || finalize();
}

int main(int count, char **arguments) {
    void *python = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    for (int i = 2; i < count; i++)
        if (!python || run_script(python, arguments[i]))
            return 1;
    return 0;
}
