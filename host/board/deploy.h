/*
 * Puts the right agent on a board, with no more there than sh, cat, chmod, mv, rm, mkdir and uname. With ls
 * it also checks who can write to the folder, and with md5sum it checks an earlier copy without running it.
 */
#pragma once

#include "arch/arch.h"
#include "host/transport/transport.h"

struct deployment {
	const struct arch *arch;
	uint32_t kernel_version; /* As KERNEL_VERSION makes it, or 0. */
	char *agent_path;        /* The caller frees it. */
	uint64_t checksum;
	bool was_there;
};

/* If the transport needs the relay, that is put in the same way and started. `agent_dir` may be NULL. */
bool deploy_agent(struct transport *transport, const char *agent_dir, struct deployment *out,
                  struct error *err);
