/* Embeds FILE, if any, between the symbols START and END. A NUL follows, so that text is a C string. */
	.section .rodata
	.balign 16
	.globl START, END
START:
#ifdef FILE
	.incbin FILE
#endif
END:
	.byte 0

	.section .note.GNU-stack, "", %progbits
