# The bundles of web/, built into the executable.
add_library(memtrace_pages INTERFACE)
