#include "arch/heap.h"

const uint64_t heap_saved_mask = 0xffc0305; /* pc, sp, and s0 to s11. */

HEAP_ASSEMBLY_FUNCTION(heap_save_registers, ".cfi_startproc\n"
                                            "sd ra, 0(a0)\n"
                                            "sd sp, 16(a0)\n"
                                            "sd s0, 64(a0)\n"
                                            "sd s1, 72(a0)\n"
                                            ".irp n, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n"
                                            "sd s\\n, 128 + 8 * \\n(a0)\n"
                                            ".endr\n"
                                            "mv a0, sp\n"
                                            "ret\n"
                                            ".cfi_endproc\n");

void heap_prepare_cpu(void)
{
}
