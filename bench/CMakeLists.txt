add_executable(scrub scrub.c)
target_link_libraries(scrub PRIVATE memtrace_analysis)
