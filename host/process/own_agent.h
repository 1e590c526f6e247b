/* The agents that this program carries, with the symbols and tables that they lack on a board. */
#pragma once

#include "common/identity.h"
#include "host/binary/image.h"

/* False if none of them has that identity. The caller closes both images. */
bool own_agent_open(const struct identity *identity, struct image **binary, struct image **tables);
