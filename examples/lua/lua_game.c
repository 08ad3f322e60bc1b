// Runs a Lua script, so that `memtrace record -- lua_game level.lua` names the script's lines.
#include "lua_frames.h"

#include <lauxlib.h>
#include <lualib.h>
#include <memtrace/memtrace.h>
#include <stdio.h>
#include <stdlib.h>

static int load_texture(lua_State *lua) {
    LUA_FRAMES_ENTER_NATIVE();
    lua_pushlightuserdata(lua, malloc((size_t)luaL_checkinteger(lua, 1)));
    return 1;
}

static int mark(lua_State *lua) {
    memtrace_mark("%s", luaL_checkstring(lua, 1));
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: lua_game SCRIPT\n");
        return 2;
    }
    lua_State *lua = luaL_newstate();
    if (!lua)
        return 1;
    luaL_openlibs(lua);
    lua_register(lua, "load_texture", load_texture);
    lua_register(lua, "mark", mark);
    if (memtrace_is_recording()) // A hook slows Lua down.
        lua_frames_follow(lua);
    int has_failed = luaL_dofile(lua, argv[1]);
    lua_frames_clear();
    if (has_failed)
        fprintf(stderr, "%s\n", lua_tostring(lua, -1));
    lua_close(lua);
    return has_failed;
}
