SECTIONS {
  . = 0x80000000;
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata* .srodata*) }
  .note.gnu.build-id : { memtrace_build_id_note = .; KEEP(*(.note.gnu.build-id)) }
  .data : { *(.data* .sdata*) }
  .bss : { *(.bss* .sbss*) }
  _estack = 0x80040000;
}
