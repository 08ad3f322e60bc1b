add_executable(word_index word_index.c)
target_link_libraries(word_index PRIVATE memtrace_common_options)

add_executable(game game/game.c game/allocators.c)
target_link_libraries(game PRIVATE memtrace_common_options memtrace_static)
# A function that ends in a tail call is on no stack.
target_compile_options(game PRIVATE -fno-optimize-sibling-calls)

find_package(Lua 5.4 EXACT QUIET)
if(LUA_FOUND)
  add_executable(lua_game lua/lua_game.c lua/lua_frames.c)
  target_include_directories(lua_game SYSTEM PRIVATE ${LUA_INCLUDE_DIR})
  target_link_libraries(lua_game PRIVATE memtrace_common_options memtrace_static ${LUA_LIBRARIES})
endif()
