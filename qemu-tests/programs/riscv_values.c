/* What riscv64 passes in its own way, and instructions that its kernel treats in its own way. */
#include <stdint.h>
#include <stdio.h>

#ifdef __clang__
#define CALLED __attribute__((noinline, used))
#else
#define CALLED __attribute__((noipa))
#endif
#define USE(value) ({ __asm__ volatile("" : : "g"(value) : "memory"); })

struct float_and_int {
	float ratio;
	int count;
};

struct float_and_pointer {
	double ratio;
	const char *name;
};

struct nested_floats {
	struct {
		float x[1];
	} inner;
	double y;
};

struct three_floats {
	float x, y, z;
};

union either {
	double real;
};

struct two {
	int64_t low, high;
};

/* The first two are taken apart, and the others go in integer registers. */
CALLED void flattened(struct float_and_int a, struct nested_floats b, struct float_and_pointer c,
                      struct three_floats d, union either e, int last)
{
	USE(&a), USE(&b), USE(&c), USE(&d), USE(&e), USE(last);
}

/* `pair` finds one floating-point register, and leaves it to `eighth`. */
CALLED void spilled(double a, double b, double c, double d, double e, double f, double g,
                    struct nested_floats pair, double eighth, double ninth, int last)
{
	USE(&a), USE(&b), USE(&c), USE(&d), USE(&e), USE(&f), USE(&g), USE(&pair), USE(&eighth), USE(&ninth);
	USE(last);
}

/* `split` starts in a7. `wide` needs no even register, but an aligned slot. */
CALLED void straddled(int a, long double quad, int b, int c, int d, int e, struct two split, __int128 wide,
                      int last)
{
	USE(a), USE(&quad), USE(b), USE(c), USE(d), USE(e), USE(&split), USE(&wide), USE(last);
}

/* One of each kind of instruction. The sum shows a probe that changes what any of them does. */
long every_kind(long *counter);
__asm__(".pushsection .text\n.globl every_kind\n.type every_kind, @function\n.option push\n.option norelax\n"
        "every_kind: addi sp, sp, -16; sd ra, 8(sp)\n"
        "1: lr.d a1, (a0); addi a1, a1, 1; bltz a1, 2f; sc.d a2, a1, (a0); bnez a2, 1b\n"
        "2: li a2, 2; amoadd.d a1, a2, (a0); addiw a1, a1, 3; fence; frflags a3\n"
        "li a7, 173; ecall\n"
        "call .Ladd_7; lla a2, .Ladd_7; jalr a2; jal .Ladd_7; jal t0, 6f\n"
        "beq a1, a2, 3f; c.beqz a1, 3f; addi a1, a1, 1000; c.j 3f\n"
        "3: lla a2, .Lon\n.option norvc\njr a2\n.Lon: j 7f\n7:\n.option rvc\n"
        "fcvt.d.l ft0, a1; fadd.d ft0, ft0, ft0; fcvt.l.d a0, ft0\n"
        "ld ra, 8(sp); addi sp, sp, 16; ret\n"
        ".Ladd_7: addi a1, a1, 7; ret\n"
        "6: addi a1, a1, 9; jr t0\n"
        ".option pop\n.size every_kind, . - every_kind\n.popsection");

int main(void)
{
	struct nested_floats pair = { { { 1.5F } }, 2.5 };
	flattened((struct float_and_int){ 0.5F, 11 }, pair, (struct float_and_pointer){ 3.5, "named" },
	          (struct three_floats){ 4.5F, 5.5F, 6.5F }, (union either){ 7.5 }, 12);
	spilled(1, 2, 3, 4, 5, 6, 7, pair, 8, 9.5, 13);
	straddled(21, 0.5L, 22, 23, 24, 25, (struct two){ 26, 27 }, 28, 29);
	long counter = 0, sum = 0;
	for (int i = 0; i < 3; i++)
		sum += every_kind(&counter);
	printf("sum %ld\n", sum);
	return 0;
}
