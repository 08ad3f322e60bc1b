# How memtrace.exe differs from the tool for Linux.

set(linux_only
  "(.*/)?(linux|wasm)/.*"
  "record/windows/run/.*" # A program of its own.
  # ELF, DWARF, /proc and llvm-symbolizer. symbols/windows stands in for them.
  "symbols/(dwarf|elf|types)/.*"
  "symbols/symbol_file\\.c"
  "symbols/generated/perf_map\\.c"
  "symbols/search/(debug_search|debuginfod|mapped_module|split_search)\\.c"
  "symbols/windows_modules/(anchor|symbolizer)\\.c")
list(JOIN linux_only "|" not_for_this_system)

# For all that uses base. The wire and the sender are the runtime's too, and call Windows themselves.
add_library(memtrace_posix INTERFACE)
target_compile_options(memtrace_posix INTERFACE
  "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/base/os/windows/posix.h")
target_include_directories(memtrace_posix INTERFACE base/os/windows/include)
target_compile_definitions(memtrace_posix INTERFACE _FILE_OFFSET_BITS=64 _POSIX_THREAD_SAFE_FUNCTIONS
  __USE_MINGW_ANSI_STDIO=1 _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI)
target_link_libraries(memtrace_posix INTERFACE ws2_32 bcrypt shlwapi)
# A stack as large as on Linux. It is only reserved.
target_link_options(memtrace_posix INTERFACE -static LINKER:--stack,8388608)
