# Linux on aarch64, with clang: Debian's gcc for it cannot be installed beside gcc-multilib.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER clang)
set(CMAKE_C_COMPILER_TARGET aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT -fuse-ld=lld)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -fuse-ld=lld)
find_program(CMAKE_LINKER ld.lld REQUIRED)
find_program(CMAKE_OBJCOPY llvm-objcopy REQUIRED)
