/* A part of the memory of Arm's MPS2 board, as small as a common microcontroller's. */
MEMORY {
    flash (rx) : ORIGIN = 0x00000000, LENGTH = 64K
    ram (rw)   : ORIGIN = 0x20000000, LENGTH = 32K
}
ENTRY(reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
    .ARM.exidx : { *(.ARM.exidx*) } > flash
    .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
    .bss : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > ram
    data_load = LOADADDR(.data);
    stack_top = ORIGIN(ram) + LENGTH(ram);
    ASSERT(stack_top - bss_end >= 2K, "no room is left for the stack")
}
