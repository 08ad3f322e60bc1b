// Lets the test programs link against musl. The scenarios that call these are not run there.
#pragma once

#pragma weak getcontext
#pragma weak makecontext
#pragma weak setcontext
#pragma weak swapcontext
#pragma weak __cxa_thread_atexit_impl

#define __GLIBC_PREREQ(major, minor) 0
