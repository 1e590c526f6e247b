/*
 * The least of a Go 1.20 program, for every architecture: two functions, one with an inlined call, and one of
 * assembly. It is never run.
 */
#define WORD __SIZEOF_POINTER__
#define SIZE 16 /* Of each function. */

	.text
text:	.fill 2 * SIZE, 1, 0

	.section .gopclntab, "a"
	.balign 8
table:	.4byte 0xfffffff1
	.byte 0, 0, 1, WORD
	.dc.a 2, 2, 0, names - table, units - table, files - table, series - table, index - table
names:
outer:	.asciz "main.outer"
inner:	.asciz "main.inner"
switch:	.asciz "runtime.systemstack"
units:	.4byte 0, assembly - files
files:	.asciz "main.go"
assembly:
	.asciz "asm.s"
	/* Each pair is a change, doubled and with its sign lowest, and then a length. A series starts at -1. */
series:	.byte 0
zeros:	.byte 2, SIZE, 0
ones:	.byte 4, SIZE, 0
sizes:	.byte 2, 4, 32, SIZE - 4, 0
lines:	.byte 22, 8, 20, SIZE - 8, 0
calls:	.byte 0, 8, 2, SIZE - 8, 0
	.balign 8
index:	.4byte 0, first - index, SIZE, second - index, 2 * SIZE
first:	.4byte 0, outer - names, 0, 0, sizes - series, zeros - series, lines - series, 3, 0, 9
	.byte 0, 0, 0, 4
	.4byte 0, 0, calls - series, -1, -1, -1, 0
second:	.4byte SIZE, switch - names, 0, 0, zeros - series, ones - series, ones - series, 0, 0, 1
	.byte 0, 6, 0, 0
tree:	.4byte 0, inner - names, 4, 19

	.section .go.buildinfo, "aw"
	.ascii "\377 Go buildinf:"

	.data
	.balign 8
	.dc.a table, names
	.fill 18, WORD, 0
	.dc.a text, text + 2 * SIZE, text
	.fill 17, WORD, 0
	.dc.a tree
