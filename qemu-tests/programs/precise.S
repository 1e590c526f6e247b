/* x86_64 only, and never run: each label is a place for a made-up sample. */
	.text
	.globl _start
	.type _start, @function
_start:	.cfi_startproc
	.cfi_undefined %rip
	call outer
after_outer:
	hlt
	.cfi_endproc
	.size _start, . - _start

	.type outer, @function
outer:	.cfi_startproc
at_push:
	push %rbx
	.cfi_adjust_cfa_offset 8
at_call:
	call *%rax
after_call:
	pop %rbx
	.cfi_adjust_cfa_offset -8
at_return:
	ret
	.cfi_endproc
	.size outer, . - outer
	.section .note.GNU-stack, "", @progbits
