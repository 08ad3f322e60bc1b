# One static library per directory. The link lines are the allowed dependencies.
function(memtrace_library name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(memtrace_${name} STATIC ${sources})
  target_link_libraries(memtrace_${name} PUBLIC memtrace_tool_options ${ARGN})
endfunction()

memtrace_library(base PkgConfig::XXHASH Threads::Threads m)
add_subdirectory(runtime)
memtrace_library(symbols memtrace_base PkgConfig::LIBDW PkgConfig::ZLIB ${IBERTY_LIBRARY})
target_include_directories(memtrace_symbols SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
memtrace_library(trace memtrace_base PkgConfig::ZSTD)
memtrace_library(wire)
memtrace_library(record memtrace_trace memtrace_symbols memtrace_wire)
target_compile_definitions(memtrace_record PRIVATE
  MEMTRACE_RUNTIME_DIRECTORY="${CMAKE_INSTALL_LIBDIR}/memtrace")
memtrace_library(query memtrace_trace)
memtrace_library(json memtrace_query)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(memtrace ${cli_sources})
target_link_libraries(memtrace PRIVATE memtrace_json memtrace_record)
set_target_properties(memtrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(memtrace memtrace_preload)
