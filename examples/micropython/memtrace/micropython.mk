# MicroPython includes this file when it is built with USER_C_MODULES set to the folder above.
MEMTRACE_MODULE := $(USERMOD_DIR)
MEMTRACE_INCLUDE ?= $(MEMTRACE_MODULE)/../../../include
# How to link memtrace's library, or the objects of a port.
MEMTRACE_LIBS ?= -lmemtrace -pthread

SRC_USERMOD_C += $(addprefix $(MEMTRACE_MODULE)/,module.c gc_heap.c python_frames.c)
CFLAGS_USERMOD += -I$(MEMTRACE_INCLUDE)

MEMTRACE_WRAPPED := gc_init gc_alloc gc_realloc gc_free gc_collect gc_sweep_all mp_execute_bytecode
# A port that runs ld itself, and not through the compiler, sets this to `--wrap=`.
MEMTRACE_WRAP_FLAG ?= -Wl,--wrap=
LDFLAGS_USERMOD += $(addprefix $(MEMTRACE_WRAP_FLAG),$(MEMTRACE_WRAPPED)) $(MEMTRACE_LIBS)
