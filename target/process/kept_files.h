/* ELF files that no path leads to, kept open for the host to fetch: memfds, and parts of archives. */
#pragma once

#include "common/identity.h"

/* They take memory, so there is a limit. */
bool kept_files_have_room(uint64_t size);
/* Keeps a descriptor of its own, if there is room and no other file has that identity. */
void kept_files_add(int fd, const struct identity *identity);
/* A new descriptor; or -1. */
int kept_files_open(const struct identity *identity);
