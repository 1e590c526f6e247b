#pragma once

#include "arch/registers.h"

extern const struct register_table registers_riscv64;

/* Register xN has the DWARF number N. The kernel keeps the pc in the place of x0, which is always zero. */
#define RISCV64_REGISTERS(X)                                                                                 \
	X(pc, epc, NO_DWARF_NUMBER, 0, 0, PERF_REG_RISCV_PC, pc)                                             \
	X(ra, ra, 1, 1, 8, PERF_REG_RISCV_RA, ra)                                                            \
	X(sp, sp, 2, 2, 16, PERF_REG_RISCV_SP, sp)                                                           \
	X(gp, gp, 3, 3, 24, PERF_REG_RISCV_GP, gp)                                                           \
	X(tp, tp, 4, 4, 32, PERF_REG_RISCV_TP, tp)                                                           \
	X(t0, t0, 5, 5, 40, PERF_REG_RISCV_T0, t0)                                                           \
	X(t1, t1, 6, 6, 48, PERF_REG_RISCV_T1, t1)                                                           \
	X(t2, t2, 7, 7, 56, PERF_REG_RISCV_T2, t2)                                                           \
	X(s0, s0, 8, 8, 64, PERF_REG_RISCV_S0, s0)                                                           \
	X(s1, s1, 9, 9, 72, PERF_REG_RISCV_S1, s1)                                                           \
	X(a0, a0, 10, 10, 80, PERF_REG_RISCV_A0, a0)                                                         \
	X(a1, a1, 11, 11, 88, PERF_REG_RISCV_A1, a1)                                                         \
	X(a2, a2, 12, 12, 96, PERF_REG_RISCV_A2, a2)                                                         \
	X(a3, a3, 13, 13, 104, PERF_REG_RISCV_A3, a3)                                                        \
	X(a4, a4, 14, 14, 112, PERF_REG_RISCV_A4, a4)                                                        \
	X(a5, a5, 15, 15, 120, PERF_REG_RISCV_A5, a5)                                                        \
	X(a6, a6, 16, 16, 128, PERF_REG_RISCV_A6, a6)                                                        \
	X(a7, a7, 17, 17, 136, PERF_REG_RISCV_A7, a7)                                                        \
	X(s2, s2, 18, 18, 144, PERF_REG_RISCV_S2, s2)                                                        \
	X(s3, s3, 19, 19, 152, PERF_REG_RISCV_S3, s3)                                                        \
	X(s4, s4, 20, 20, 160, PERF_REG_RISCV_S4, s4)                                                        \
	X(s5, s5, 21, 21, 168, PERF_REG_RISCV_S5, s5)                                                        \
	X(s6, s6, 22, 22, 176, PERF_REG_RISCV_S6, s6)                                                        \
	X(s7, s7, 23, 23, 184, PERF_REG_RISCV_S7, s7)                                                        \
	X(s8, s8, 24, 24, 192, PERF_REG_RISCV_S8, s8)                                                        \
	X(s9, s9, 25, 25, 200, PERF_REG_RISCV_S9, s9)                                                        \
	X(s10, s10, 26, 26, 208, PERF_REG_RISCV_S10, s10)                                                    \
	X(s11, s11, 27, 27, 216, PERF_REG_RISCV_S11, s11)                                                    \
	X(t3, t3, 28, 28, 224, PERF_REG_RISCV_T3, t3)                                                        \
	X(t4, t4, 29, 29, 232, PERF_REG_RISCV_T4, t4)                                                        \
	X(t5, t5, 30, 30, 240, PERF_REG_RISCV_T5, t5)                                                        \
	X(t6, t6, 31, 31, 248, PERF_REG_RISCV_T6, t6)
