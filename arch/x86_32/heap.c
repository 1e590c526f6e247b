#include "arch/heap.h"

const uint64_t heap_saved_mask = 0x9039; /* bx, si, di, bp, ip and sp. */

HEAP_ASSEMBLY_FUNCTION(heap_save_registers, ".cfi_startproc\n"
                                            "mov 4(%esp), %ecx\n"
                                            "mov %ebx, (%ecx)\n"
                                            "mov %esi, 12(%ecx)\n"
                                            "mov %edi, 16(%ecx)\n"
                                            "mov %ebp, 20(%ecx)\n"
                                            "mov (%esp), %eax\n"
                                            "mov %eax, 48(%ecx)\n"
                                            "lea 4(%esp), %eax\n"
                                            "mov %eax, 60(%ecx)\n"
                                            "ret\n"
                                            ".cfi_endproc\n");

void heap_prepare_cpu(void)
{
}
