#include "arch/heap.h"

#include "arch/arm32/atomics.h"

const uint64_t heap_saved_mask = 0xaff0; /* r4 to r11, sp and pc. */

__asm__(".arm\n.syntax unified");

/* Unwind tables name these, but an unwinder uses its own. If ours were exported, no exception would be
 * caught. */
#define NEVER_CALLED(name) __asm__(".globl " #name "\n.hidden " #name "\n.set " #name ", 0")
NEVER_CALLED(__aeabi_unwind_cpp_pr0);
NEVER_CALLED(__aeabi_unwind_cpp_pr1);

HEAP_ASSEMBLY_FUNCTION(heap_save_registers, "add r1, r0, #16\n"
                                            "stm r1, {r4-r11}\n"
                                            "str lr, [r0, #60]\n"
                                            "mov r1, sp\n"
                                            "str r1, [r0, #52]\n"
                                            "mov r0, r1\n"
                                            "bx lr\n");

static __attribute__((used)) uint32_t has_thread_register;

void heap_prepare_cpu(void)
{
	has_thread_register = arm_cpu_version() > '6';
}

/* Code for ARMv5 calls this for the thread pointer, and expects it to change only r0 and ip. */
HEAP_ASSEMBLY_FUNCTION(__aeabi_read_tp, "ldr r0, 2f\n"
                                        "1: ldr r0, [pc, r0]\n"
                                        "cmp r0, #0\n"
                                        "mrcne p15, 0, r0, c13, c0, 3\n"
                                        "bxne lr\n"
                                        "mvn r0, #0xf000\n"
                                        "sub pc, r0, #31\n" /* The kernel's helper at 0xffff0fe0. */
                                        "2: .word has_thread_register - 1b - 8\n");
