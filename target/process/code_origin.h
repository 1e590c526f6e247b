/* Finds the ELF file behind code whose mapping does not lead to the start of one. */
#pragma once

#include "target/process/tasks.h"

/*
 * If the mapping is a copy of a file's code, as programs make to get huge pages, or lies in an ELF file
 * inside an archive, it becomes a mapping of that file. It stays at its place in the address space.
 */
void find_code_origin(struct task_table *tasks, const struct thread *thread, struct code_mapping *mapping);
