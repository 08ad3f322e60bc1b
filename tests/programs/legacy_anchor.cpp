// Prints what a legacy Linux program would send: its anchor, and a return address in load_level().
#include <stdio.h>

namespace MemTrace {
__attribute__((used)) static void InitCommon(void (*)(const void *, unsigned long)) {}
} // namespace MemTrace

__attribute__((noipa)) void report() {
    printf("%p %p\n", (void *)MemTrace::InitCommon, __builtin_return_address(0));
}

__attribute__((noipa)) int load_level() {
    report();
    return 0;
}

int main() {
    return load_level();
}
