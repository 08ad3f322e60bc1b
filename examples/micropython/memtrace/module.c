// `import memtrace`, for marks and snapshots. The heap is traced whether or not a program imports
// it.
#include "py/runtime.h"

#include <memtrace/memtrace.h>

static mp_obj_t mark(mp_obj_t label) {
    memtrace_mark("%s", mp_obj_str_get_str(label));
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_1(mark_object, mark);

static mp_obj_t snapshot(void) {
    int failure = memtrace_snapshot();
    if (failure)
        mp_raise_OSError(failure);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_0(snapshot_object, snapshot);

static const mp_rom_map_elem_t MEMBERS[] = {
    {MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(MP_QSTR_memtrace)},
    {MP_ROM_QSTR(MP_QSTR_mark), MP_ROM_PTR(&mark_object)},
    {MP_ROM_QSTR(MP_QSTR_snapshot), MP_ROM_PTR(&snapshot_object)},
};
static MP_DEFINE_CONST_DICT(members, MEMBERS);

const mp_obj_module_t memtrace_module = {.base = {&mp_type_module},
                                         .globals = (mp_obj_dict_t *)&members};

MP_REGISTER_MODULE(MP_QSTR_memtrace, memtrace_module);
