/* x86_32: a function returns while its stack's page is out of the page table, as when the kernel splits it.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define STACK_SIZE 65536

static void *stack;

__asm__(".text\n.globl system_call\n.type system_call, @function\n"
        "system_call: nop\nint $0x80\nret\n.size system_call, . - system_call");

/* Shared memory keeps its contents through MADV_DONTNEED. */
static void run(void)
{
	for (int i = 0; i < 10; i++) {
		long number = SYS_madvise;
		__asm__ volatile("call system_call"
		                 : "+a"(number)
		                 : "b"(stack), "c"(STACK_SIZE), "d"(MADV_DONTNEED)
		                 : "memory");
	}
}

int main(void)
{
	ucontext_t caller, callee;
	stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	getcontext(&callee);
	callee.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	callee.uc_link = &caller;
	makecontext(&callee, run, 0);
	swapcontext(&caller, &callee);
	puts("done");
	return 0;
}
