#include "arch/heap.h"

const uint64_t heap_saved_mask = 0x1bff80000; /* x19 to x29, sp and pc. */

HEAP_ASSEMBLY_FUNCTION(heap_save_registers, ".cfi_startproc\n"
                                            "stp x19, x20, [x0, #152]\n"
                                            "stp x21, x22, [x0, #168]\n"
                                            "stp x23, x24, [x0, #184]\n"
                                            "stp x25, x26, [x0, #200]\n"
                                            "stp x27, x28, [x0, #216]\n"
                                            "str x29, [x0, #232]\n"
                                            "mov x1, sp\n"
                                            "stp x1, x30, [x0, #248]\n"
                                            "mov x0, x1\n"
                                            "ret\n"
                                            ".cfi_endproc\n");

void heap_prepare_cpu(void)
{
}
