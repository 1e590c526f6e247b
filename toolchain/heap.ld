/* Added to the default linker script. The heap library edits its own symbols: see target/heap/next.h. */
SECTIONS
{
	.dynsym : { *(.dynsym) }
	.got : { *(.got.plt) *(.got) *(.data .data.*) }
	/DISCARD/ : { *(.comment) }
}
INSERT BEFORE .data;
