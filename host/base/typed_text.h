/* Text that was typed, or copied from a terminal. These change it in place, and only if they must. */
#pragma once

/* For a word of a script with CRLF line endings. */
void drop_line_ending(char *text);
/* Drops blanks and line endings on both sides, and returns the new start. */
char *trim_blanks(char *text);
