# memtrace-run.exe, the Windows launcher.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(memtrace-run ${sources} ../../../wire/windows/inject/inject.c)
target_link_libraries(memtrace-run PRIVATE memtrace_common_options memtrace_static)
set_target_properties(memtrace-run PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(memtrace-run memtrace_shared)
