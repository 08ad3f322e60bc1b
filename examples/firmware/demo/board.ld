MEMORY {
  FLASH (rx) : ORIGIN = 0, LENGTH = 512K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}
ENTRY(Reset_Handler)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } >FLASH

  /* memtrace's glue needs these three. */
  .note.gnu.build-id : { memtrace_build_id_note = .; KEEP(*(.note.gnu.build-id)) } >FLASH
  .ARM.extab : { *(.ARM.extab*) } >FLASH
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } >FLASH

  .data : { data_start = .; *(.data*) data_end = .; } >RAM AT>FLASH
  data_in_flash = LOADADDR(.data);
  .bss : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } >RAM
  end = ALIGN(bss_end, 8);
  _estack = ORIGIN(RAM) + LENGTH(RAM);
}
