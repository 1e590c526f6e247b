/*
 * The fields of a system call's sample are all varints and strings: its flags; its number; a count of
 * arguments, and each; for each path that the kernel copied, its address and its text; a 0; and, if the call
 * returned, its result with the sign in the lowest bit. The sample's period is the call's duration.
 */
#pragma once

enum syscall_flags {
	SYSCALL_IS_32_BIT = 1,
	SYSCALL_LACKS_ENTRY = 2, /* So it has no arguments, and no duration. */
	SYSCALL_IS_EXEC = 4,     /* The same, and its number means nothing. */
};

#define MAX_SYSCALL_ARGUMENTS 6

/*
 * The setup of EVENT_SYSCALL says how many arguments to keep. It has a byte for each of this many numbers of
 * 64-bit programs, and then the same for 32-bit ones. The last stands for all higher numbers.
 */
#define SYSCALL_TABLE_SIZE 512
#define SYSCALL_IS_UNWANTED 0xff
