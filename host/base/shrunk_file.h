/* A mapped file that another program truncates raises SIGBUS where we next read it. */
#pragma once

/* From now on, that ends the program with status 1 and an error that names the file. */
void exit_if_mapped_file_shrinks(void);
