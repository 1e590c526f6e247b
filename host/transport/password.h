#pragma once

#include "common/error.h"

/* From $XANALYZE_PASSWORD, or else asked for on the terminal. */
bool password_get(const char *user, const char *board_name, char **out, struct error *err);
void password_free(char *password); /* Wipes it. Accepts NULL. */
