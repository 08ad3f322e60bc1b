# The library that `memtrace record` preloads. It must load into any glibc program from 2.28 on.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(memtrace_preload SHARED ${sources})
target_link_libraries(memtrace_preload PRIVATE memtrace_common_options)
# Always optimised: its hooks rely on tail calls to stay out of stacks. Without built-ins, the
# compiler cannot turn one allocation function into a call of another.
target_compile_options(memtrace_preload PRIVATE
  -O2 -fno-tree-slp-vectorize -fasynchronous-unwind-tables -fno-plt -U_FORTIFY_SOURCE -fno-builtin-malloc -fno-builtin-calloc
  -fno-builtin-realloc -fno-builtin-free)
# Lazy binding would enter the loader from inside a hook.
target_link_options(memtrace_preload PRIVATE LINKER:-z,now LINKER:-z,defs LINKER:-z,nodelete)
set_target_properties(memtrace_preload PROPERTIES
  OUTPUT_NAME memtrace-preload
  C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
