/* Hands the host a recording that is kept on the board. */
#pragma once

#include "target/spool/spool_files.h"

/* Answers the frames about that, and ignores others. `listing` starts zeroed. */
void spool_server_handle(struct spool_listing *listing, struct link_frame *frame, struct buffer *out);
