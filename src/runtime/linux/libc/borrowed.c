// What only the program's own libc can do. Each function is found by name when it is first called,
// so the runtime is tied to no version of any libc, and loads where the function is missing.
#include "runtime/linux/modules/loader.h"
#include "runtime/linux/os.h"
#include "runtime/linux/static_program.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void *find_once(void *_Atomic *found, const char *name) {
    void *function = atomic_load_explicit(found, memory_order_relaxed);
    if (!function) {
        function = loader_find(loader_first_module(), name).address;
        atomic_store_explicit(found, function, memory_order_relaxed);
    }
    return function;
}

// Declares `programs_NAME`: the program's function of that name, or NULL.
#define BORROW(name)                                                                               \
    static void *_Atomic found_##name;                                                             \
    __typeof__(name) *programs_##name = find_once(&found_##name, #name)

// A static program has few of the functions below, and the runtime calls only these in it.

int *__errno_location(void) {
    static int unread; // A static program that never reads errno has no such function.
    BORROW(__errno_location);
    return programs___errno_location ? programs___errno_location() : &unread;
}

unsigned long getauxval(unsigned long type) {
    if (static_program_is_running())
        return static_program_auxiliary_value(type);
    BORROW(getauxval);
    return programs_getauxval(type);
}

// For libgcc, which chooses aarch64's atomic instructions by it.
unsigned long __getauxval(unsigned long type);
unsigned long __getauxval(unsigned long type) {
    return getauxval(type);
}

int getpagesize(void) {
    static _Atomic int page_bytes;
    if (!atomic_load_explicit(&page_bytes, memory_order_relaxed))
        atomic_store_explicit(&page_bytes, (int)getauxval(AT_PAGESZ), memory_order_relaxed);
    return atomic_load_explicit(&page_bytes, memory_order_relaxed);
}

// libc's reads the clock in the vDSO, which needs no system call.
int clock_gettime(clockid_t clock, struct timespec *now) {
    BORROW(clock_gettime);
    return programs_clock_gettime ? programs_clock_gettime(clock, now)
                                  : (int)SYSCALL(SYS_clock_gettime, clock, (long)now);
}

pthread_t pthread_self(void) {
    BORROW(pthread_self);
    return programs_pthread_self ? programs_pthread_self() : (pthread_t)cpu_thread_pointer();
}

int pthread_setcancelstate(int state, int *before) {
    BORROW(pthread_setcancelstate);
    return programs_pthread_setcancelstate ? programs_pthread_setcancelstate(state, before) : 0;
}

int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context) {
    BORROW(dl_iterate_phdr);
    struct dl_phdr_info only_module = {0};
    return programs_dl_iterate_phdr ? programs_dl_iterate_phdr(visit, context)
                                    : visit(&only_module, sizeof only_module, context);
}

// glibc links these two into each module that calls them, and exports what they pass the call to.
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
                      void *module);
int __cxa_at_quick_exit(void (*handler)(void), void *module);

int pthread_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
    BORROW(__register_atfork);
    if (programs___register_atfork)
        return programs___register_atfork(before, in_parent, in_child, NULL);
    BORROW(pthread_atfork);
    return programs_pthread_atfork ? programs_pthread_atfork(before, in_parent, in_child) : ENOSYS;
}

int at_quick_exit(void (*handler)(void)) {
    BORROW(__cxa_at_quick_exit);
    if (programs___cxa_at_quick_exit)
        return programs___cxa_at_quick_exit(handler, NULL);
    BORROW(at_quick_exit);
    return programs_at_quick_exit ? programs_at_quick_exit(handler) : -1;
}

// musl lacks it.
int on_exit(void (*handler)(int, void *), void *context) {
    BORROW(on_exit);
    return programs_on_exit ? programs_on_exit(handler, context) : -1;
}

// The rest serve a recording that the program starts and sends itself. Every shared libc has them,
// except that before 2.34 glibc's threads are in a library that the program may lack.

int pthread_attr_init(pthread_attr_t *attributes) {
    BORROW(pthread_attr_init);
    return programs_pthread_attr_init(attributes);
}

int pthread_attr_setstack(pthread_attr_t *attributes, void *stack, size_t size) {
    BORROW(pthread_attr_setstack);
    return programs_pthread_attr_setstack ? programs_pthread_attr_setstack(attributes, stack, size)
                                          : ENOSYS;
}

int pthread_create(pthread_t *restrict thread, const pthread_attr_t *restrict attributes,
                   void *(*run)(void *), void *restrict context) {
    BORROW(pthread_create);
    return programs_pthread_create ? programs_pthread_create(thread, attributes, run, context)
                                   : ENOSYS;
}

int pthread_join(pthread_t thread, void **result) {
    BORROW(pthread_join);
    return programs_pthread_join(thread, result);
}

// libc leaves out the signals that it needs for itself.
int sigprocmask(int how, const sigset_t *restrict signals, sigset_t *restrict before) {
    BORROW(sigprocmask);
    return programs_sigprocmask(how, signals, before);
}

int sigfillset(sigset_t *signals) {
    BORROW(sigfillset);
    return programs_sigfillset(signals);
}

int sigemptyset(sigset_t *signals) {
    BORROW(sigemptyset);
    return programs_sigemptyset(signals);
}

int sigaddset(sigset_t *signals, int number) {
    BORROW(sigaddset);
    return programs_sigaddset(signals, number);
}

int sigismember(const sigset_t *signals, int number) {
    BORROW(sigismember);
    return programs_sigismember(signals, number);
}

char *secure_getenv(const char *name) {
    BORROW(secure_getenv);
    return programs_secure_getenv ? programs_secure_getenv(name) : NULL;
}

char *strerror(int failure) {
    BORROW(strerror);
    return programs_strerror(failure);
}

int inet_pton(int family, const char *restrict text, void *restrict address) {
    BORROW(inet_pton);
    return programs_inet_pton(family, text, address);
}

int vsnprintf(char *restrict text, size_t capacity, const char *restrict format, va_list values) {
    BORROW(vsnprintf);
    return programs_vsnprintf(text, capacity, format, values);
}

int snprintf(char *restrict text, size_t capacity, const char *restrict format, ...) {
    va_list values;
    va_start(values, format);
    int length = vsnprintf(text, capacity, format, values);
    va_end(values);
    return length;
}

int dprintf(int fd, const char *restrict format, ...) {
    BORROW(vdprintf);
    va_list values;
    va_start(values, format);
    int length = programs_vdprintf(fd, format, values);
    va_end(values);
    return length;
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
