/* Whether a process's mapping is of a given build of a file. */
#pragma once

#include "common/plan.h"
#include "target/base/procfs.h"

/* 0 if the file is not found. */
uint64_t inode_of_file(const struct file_request *file);
/* This one is cheap, and may be wrong if it says yes. */
bool mapping_may_be_of(const struct mapping_report *mapping, const struct file_request *file, uint64_t inode);
/* This one reads the mapped file. It does not use the mapping's path. */
bool mapping_is_of(uint32_t tid, const struct mapping_report *mapping, const struct file_request *file);
