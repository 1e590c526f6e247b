/*
 * x86_64 only. A leaf keeps its caller's frame pointer below the stack pointer, which no sample holds, and
 * leaves the next one up in the register. An unwinder that trusted the register would skip `outer`.
 */
static volatile int sink;

void leaf(void), aligning(void);
#ifdef __x86_64__
__asm__(".text; .globl leaf; .type leaf, @function; leaf: .cfi_startproc\n"
        "mov %rbp, -8(%rsp); .cfi_offset %rbp, -16\n"
        "mov (%rbp), %rbp; mov $1000000, %ecx; 1: dec %ecx; jnz 1b\n"
        "mov -8(%rsp), %rbp; .cfi_restore %rbp\n"
        "ret; .cfi_endproc; .size leaf, . - leaf");
/* It aligns the stack, and keeps the old pointer below the new one. */
__asm__(".globl aligning; .type aligning, @function; aligning: .cfi_startproc\n"
        "mov %rsp, %rdx; .cfi_def_cfa_register %rdx; and $-128, %rsp; mov %rdx, -16(%rsp)\n"
        ".cfi_escape 0x0f, 5, 0x77, 0x70, 0x06, 0x23, 8\n"
        "mov $1000000, %edx; 1: dec %edx; jnz 1b\n"
        "mov -16(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc; .size aligning, . - aligning");
#endif

__attribute__((noinline)) static void inner(void)
{
	leaf();
	sink++;
}

__attribute__((noinline)) static void outer(void)
{
	inner();
	aligning();
	sink++;
}

int main(void)
{
	for (int round = 0; round < 50; round++)
		outer();
	return 0;
}
