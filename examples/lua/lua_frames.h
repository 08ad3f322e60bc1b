// Gives memtrace the frames of Lua 5.4 scripts. Copy this file and lua_frames.c into a program.
#pragma once

#include <lua.h>

// Call it once for each new state. Its coroutines are followed too. It takes the state's debug
// hook.
void lua_frames_follow(lua_State *lua);

// Call it after the program's own outermost lua_pcall() or lua_resume(). An error or a yield leaves
// functions without telling the hook.
void lua_frames_clear(void);

// At the start of a C function that scripts call, this puts its native frames inside the script's.
#define LUA_FRAMES_ENTER_NATIVE() lua_frames_enter_native(__builtin_return_address(0))
void lua_frames_enter_native(const void *return_address);
