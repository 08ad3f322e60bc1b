# One static library per directory. The link lines are the allowed dependencies.
function(memtrace_library name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(memtrace_${name} STATIC ${sources})
  target_link_libraries(memtrace_${name} PUBLIC memtrace_tool_options ${ARGN})
endfunction()

memtrace_library(base PkgConfig::XXHASH Threads::Threads m)
