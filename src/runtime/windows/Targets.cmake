# memtrace.dll with its import library, and the static library.
file(GLOB windows_sources CONFIGURE_DEPENDS windows/*.c hooks/windows/*.c unwind/windows/*.c
  send/windows/*.c ../wire/windows/*.c)
add_library(memtrace_shared SHARED ${core_sources} ${windows_sources} api/memtrace.c)
add_library(memtrace_static STATIC ${core_sources} ${windows_sources} api/memtrace.c)
target_compile_definitions(memtrace_shared PRIVATE MEMTRACE_BUILDS_DLL "MEMTRACE_API=__declspec(dllexport)")
set_target_properties(memtrace_shared PROPERTIES OUTPUT_NAME memtrace PREFIX ""
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_target_properties(memtrace_static PROPERTIES OUTPUT_NAME memtrace-static)
foreach(target memtrace_shared memtrace_static)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:memtrace_common_options> ws2_32)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -O2)
  endif()
endforeach()
