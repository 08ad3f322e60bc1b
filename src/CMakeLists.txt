if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(not_for_this_cpu "record/linux/other_cpus\\.c")
else()
  set(not_for_this_cpu "record/linux/(attach|snapshot)/[^/]*")
endif()

# One static library per directory. The link lines are the allowed dependencies.
function(memtrace_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/(windows/[^/]*|${not_for_this_cpu})$")
  cmake_path(GET name FILENAME library)
  add_library(memtrace_${library} STATIC ${sources})
  target_link_libraries(memtrace_${library} PUBLIC memtrace_tool_options ${ARGN})
endfunction()

memtrace_library(base PkgConfig::XXHASH Threads::Threads m)
memtrace_library(wire)
memtrace_library(runtime/send memtrace_wire)
memtrace_library(symbols memtrace_base memtrace_wire PkgConfig::LIBDW PkgConfig::ZLIB
  ${IBERTY_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(memtrace_symbols SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
memtrace_library(settings memtrace_symbols)
memtrace_library(trace memtrace_base memtrace_wire PkgConfig::ZSTD)
memtrace_library(ingest memtrace_trace memtrace_symbols memtrace_wire)
memtrace_library(record memtrace_ingest memtrace_send)
target_compile_definitions(memtrace_record PRIVATE
  MEMTRACE_RUNTIME_DIRECTORY="${CMAKE_INSTALL_LIBDIR}/memtrace")
memtrace_library(analysis memtrace_trace PkgConfig::ZLIB)
memtrace_library(engine memtrace_analysis)
add_subdirectory(pages)
memtrace_library(export memtrace_engine memtrace_pages PkgConfig::ZLIB)
memtrace_library(server memtrace_engine memtrace_ingest memtrace_pages memtrace_settings
  PkgConfig::MICROHTTPD)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(memtrace ${cli_sources})
target_link_libraries(memtrace PRIVATE memtrace_export memtrace_server memtrace_record)
set_target_properties(memtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(memtrace memtrace_preload memtrace_shared)
