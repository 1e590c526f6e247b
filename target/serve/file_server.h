/* Answers the host's requests for a file. It asks for each chunk, and so sets the pace. */
#pragma once

#include "target/serve/held_files.h"

/* `*fd` is the open file, or -1. Each appends one reply. */
void file_server_find(struct cursor *request, struct buffer *out);
void file_server_open(int *fd, struct held_files *held, struct cursor *request, struct buffer *out);
void file_server_read(int *fd, struct cursor *request, struct buffer *out);

/* Appends the chunk that an offset and a size ask for. False with errno on failure. */
bool read_chunk(int fd, struct cursor *request, struct buffer *reply);
