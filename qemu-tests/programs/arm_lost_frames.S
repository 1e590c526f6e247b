/* arm32 code in which the registers of a sample do not always tell the caller: for single-stepping. */
	.syntax unified
	.cfi_sections .debug_frame
	.section .note.GNU-stack, "", %progbits
	.text

	.macro begin name
	.balign 4
	.type \name, %function
\name:
	.cfi_startproc
	.endm

	.macro finish name
	.cfi_endproc
	.size \name, . - \name
	.endm

/*
 * Between the two halves of a conditional epilogue, only the flags say how much of the frame is left. The
 * word that the wrong answer would find is a return address too.
 */
	.macro conditional_epilogue name, mode
	begin \name
	push {r4, lr}
	.cfi_def_cfa_offset 8
	.cfi_offset lr, -4
	adr r1, 1f
	orr r1, r1, #\mode
	push {r0, r1}
	.cfi_def_cfa_offset 16
	tst r0, #1
	itt eq
	addeq sp, sp, #8
	popeq {r4, pc}
	add sp, sp, #8
	.cfi_def_cfa_offset 8
	pop {r4, pc}
	.balign 4
	bl \name
1:	udf #0
	finish \name
	.endm

	.arm
	conditional_epilogue arm_epilogue, 0
	.thumb
	conditional_epilogue thumb_epilogue, 1

/* As clang builds a function that never returns: it does not save lr, and its CFI does not say so. */
	.global main
	begin main
	sub sp, sp, #8
	.cfi_def_cfa_offset 8
1:	mov r0, r4
	bl arm_epilogue
	mov r0, r4
	bl thumb_epilogue
	add r4, r4, #1
	b 1b
	finish main
