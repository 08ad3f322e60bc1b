# It gets no sanitizer, which would bring a malloc of its own, and the compiler must keep its calls.
add_executable(memtrace_player clock.c main.c meter.c)
target_link_libraries(memtrace_player PRIVATE memtrace_common_options Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(memtrace_player PRIVATE -fno-builtin)
# It exports clock_gettime() to the allocators.
set_target_properties(memtrace_player PROPERTIES
  OUTPUT_NAME memtrace-player RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ENABLE_EXPORTS ON)
