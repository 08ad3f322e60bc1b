// A library that ends the program while the loader relocates it, before the runtime starts.

static void (*resolve(void))(void) {
    __builtin_trap();
}

static void never_called(void) __attribute__((ifunc("resolve")));
void (*forces_resolving)(void) = never_called;
