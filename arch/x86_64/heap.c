#include "arch/heap.h"

const uint64_t heap_saved_mask = 0x9003f; /* r15 to r12, bp, bx, ip and sp. */

HEAP_ASSEMBLY_FUNCTION(heap_save_registers, ".cfi_startproc\n"
                                            "mov %r15, (%rdi)\n"
                                            "mov %r14, 8(%rdi)\n"
                                            "mov %r13, 16(%rdi)\n"
                                            "mov %r12, 24(%rdi)\n"
                                            "mov %rbp, 32(%rdi)\n"
                                            "mov %rbx, 40(%rdi)\n"
                                            "mov (%rsp), %rax\n"
                                            "mov %rax, 128(%rdi)\n"
                                            "lea 8(%rsp), %rax\n"
                                            "mov %rax, 152(%rdi)\n"
                                            "ret\n"
                                            ".cfi_endproc\n");

void heap_prepare_cpu(void)
{
}
