# The commands without main(), so that a fuzzer goes the whole way from a file to text or JSON.
file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/*.c)
list(FILTER command_sources EXCLUDE REGEX "/main\\.c$")
add_library(fuzz_support STATIC ${command_sources} support.c)
target_link_libraries(fuzz_support PUBLIC memtrace_export memtrace_server memtrace_record)

# Only a build with coverage can search for new inputs. Any other replays the known ones.
if(MEMTRACE_SANITIZERS MATCHES "fuzzer-no-link")
  set(mode search)
else()
  set(mode replay)
endif()

file(GLOB fuzzer_sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${fuzzer_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(${name} make_trace memtrace game)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${mode} ${PROJECT_BINARY_DIR} ${name})
  set_tests_properties(${name} PROPERTIES LABELS fuzz)
endforeach()
target_sources(fuzz_trace PRIVATE trace_mutator.c)
target_sources(fuzz_dwarf PRIVATE
  ${PROJECT_SOURCE_DIR}/src/runtime/unwind/linux/cfi.c ${PROJECT_SOURCE_DIR}/src/runtime/unwind/linux/cfi_expression.c)
