# The targets memtrace::memtrace, memtrace::static and memtrace::tool, and memtrace_add_test().
include("${CMAKE_CURRENT_LIST_DIR}/memtrace-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/memtrace-test.cmake")
