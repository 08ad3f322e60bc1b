// Makes clang take the branches that are for Visual C++, and refuse what only GCC and clang know.
// Microsoft's headers are not at hand, so mingw-w64's come first, while all that is still allowed.
#pragma clang system_header

#define WIN32_LEAN_AND_MEAN
#include <winsock2.h>

#include <windows.h>
#include <ws2tcpip.h>

#include <errno.h>
#include <intrin.h>
#include <psapi.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <winternl.h>
#ifndef __cplusplus
#include <stdatomic.h>
#endif

#undef WIN32_LEAN_AND_MEAN
#undef __GNUC__
#undef __clang__
#undef __MINGW32__
#undef __x86_64__
#undef __forceinline
#undef __declspec
#define _MSC_VER 1935
#define __INTRIN_H // clang would now offer its own, which clashes with the one above.

#pragma GCC poison __attribute__ __asm__ __asm __typeof__ typeof __extension__ __thread __int128
#pragma GCC poison __builtin_expect __builtin_prefetch __builtin_return_address                    \
    __builtin_frame_address
#pragma GCC poison __builtin_ctzll __builtin_clzll __builtin_popcountll __builtin_unreachable
#pragma GCC poison __builtin_add_overflow __builtin_mul_overflow __builtin_trap ssize_t pid_t off_t
