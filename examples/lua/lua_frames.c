// A hook keeps a copy of the running coroutine's call stack, and the walker reads that copy.
//
// The walker cannot ask Lua itself. It runs inside the allocator, where Lua may be moving the very
// stack that it would ask about, and where the current line is not saved unless a hook is set.
#include "lua_frames.h"

#include <memtrace/memtrace.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FRAMES = 256, NAME_BYTES = 64, PATH_BYTES = 256 };

struct frame {
    const void *function;
    bool is_lua;
    int line;
    const void *return_address; // Of a C function that has given it.
    char name[NAME_BYTES], file[PATH_BYTES];
};

static _Thread_local struct {
    lua_State *coroutine;
    int depth; // Frames past the array's end are only counted.
    struct frame frames[MOST_FRAMES];
} calls;

static void walk(memtrace_script_stack *stack) {
    int depth = calls.depth;
    if (depth > MOST_FRAMES) {
        memtrace_script_add_frame(stack, "Lua", "(deeper calls)", NULL, 0);
        depth = MOST_FRAMES;
    }
    while (depth-- > 0) {
        const struct frame *frame = &calls.frames[depth];
        if (frame->return_address)
            memtrace_script_add_native(stack, frame->return_address);
        if (frame->is_lua && !memtrace_script_add_frame(stack, "Lua", frame->name, frame->file,
                                                        (uint32_t)frame->line))
            return;
    }
}

static const void *function_of(lua_State *lua, lua_Debug *call) {
    lua_getinfo(lua, "f", call);
    const void *function = lua_topointer(lua, -1);
    lua_pop(lua, 1);
    return function;
}

static void copy_text(char *to, size_t size, const char *text) {
    size_t length = strlen(text);
    length = length < size ? length : size - 1;
    memcpy(to, text, length);
    to[length] = '\0';
}

static void describe(struct frame *frame, lua_State *lua, lua_Debug *call) {
    lua_getinfo(lua, "S", call);
    frame->function = function_of(lua, call);
    frame->return_address = NULL;
    frame->is_lua = strcmp(call->what, "C") != 0;
    if (!frame->is_lua)
        return;
    lua_getinfo(lua, "nl", call);
    frame->line = call->currentline > 0 ? call->currentline : 0;
    copy_text(frame->file, sizeof frame->file,
              call->source[0] == '@' ? call->source + 1 : call->short_src);
    if (call->name)
        copy_text(frame->name, sizeof frame->name, call->name);
    else if (strcmp(call->what, "main") == 0)
        copy_text(frame->name, sizeof frame->name, "main chunk");
    else // Lua knows a function only by the name that its caller used.
        snprintf(frame->name, sizeof frame->name, "function at line %d", call->linedefined);
}

static void read_all_frames(lua_State *lua) {
    lua_Debug call;
    int depth = 0;
    while (lua_getstack(lua, depth, &call))
        depth++;
    for (int i = 0; i < depth && i < MOST_FRAMES; i++)
        if (lua_getstack(lua, depth - 1 - i, &call))
            describe(&calls.frames[i], lua, &call);
    calls.coroutine = lua;
    calls.depth = depth;
}

static struct frame *innermost(void) {
    return calls.depth > 0 && calls.depth <= MOST_FRAMES ? &calls.frames[calls.depth - 1] : NULL;
}

// Only a C function, such as pcall, can catch an error.
static bool may_have_caught_error(lua_State *lua, lua_Debug *call) {
    if (innermost())
        return innermost()->function != function_of(lua, call);
    lua_getinfo(lua, "S", call);
    return strcmp(call->what, "C") == 0;
}

static void hook(lua_State *lua, lua_Debug *call) {
    bool is_return = call->event == LUA_HOOKRET;
    if (lua != calls.coroutine || (is_return && may_have_caught_error(lua, call))) {
        read_all_frames(lua);
    } else if (call->event == LUA_HOOKLINE) {
        if (innermost())
            innermost()->line = call->currentline;
    } else if (!is_return) {
        calls.depth += call->event == LUA_HOOKCALL; // A tail call takes its caller's place.
        if (innermost())
            describe(innermost(), lua, call);
    }
    calls.depth -= is_return;
}

void lua_frames_follow(lua_State *lua) {
    memtrace_script_set_walker(walk);
    lua_sethook(lua, hook, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE, 0);
}

void lua_frames_clear(void) {
    calls.coroutine = NULL;
    calls.depth = 0;
}

void lua_frames_enter_native(const void *return_address) {
    if (innermost())
        innermost()->return_address = return_address;
}
