/* Answers the host on the terminal that is stdin and stdout: see common/relay.h. */
#pragma once

/* The terminal must be raw. Returns when the host leaves or falls silent. */
void relay_serve(void);
