add_executable(word_index word_index.c)
target_link_libraries(word_index PRIVATE memtrace_common_options)

add_executable(game game/game.c game/allocators.c)
target_link_libraries(game PRIVATE memtrace_common_options memtrace_static)
# A function that ends in a tail call is on no stack.
target_compile_options(game PRIVATE -fno-optimize-sibling-calls)
