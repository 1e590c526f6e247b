/* What the kernel's headers call system calls and errors. The build took these from each architecture's. */
#pragma once

#include "arch/arch.h"
#include "host/base/vec.h"

enum name_kind {
	NAME_OF_CALL,
	NAME_OF_ERROR,
	NAME_OF_SOCKET_CALL, /* These two are by the first argument of x86's socketcall and ipc. */
	NAME_OF_IPC_CALL,
};

struct kernel_name {
	enum name_kind kind;
	uint32_t number;
	const char *text;
};

typedef VEC(struct kernel_name) kernel_name_list;

/* By kind and number. It lasts for ever, and is empty if the build left the architecture out, or for NULL. */
const kernel_name_list *kernel_names_of(const struct arch *arch);
/* NULL if the headers have none. */
const char *kernel_name(const struct arch *arch, enum name_kind kind, uint64_t number);
