/* What we use of the kernel's interface that the headers of Linux 4.4 lack. The names are our own, so that
 * they clash with no later header. */
#pragma once

#include <linux/perf_event.h>

#include "common/util.h"

#define SWITCH_MISC_PREEMPTED (1U << 14) /* Linux 4.17 */
#define HELPER_PROBE_READ_USER 112       /* 5.5 */
#define HELPER_COPY_FROM_USER 148        /* 5.10 */
#define PROGRAM_IS_SLEEPABLE (1U << 4)   /* 5.10 */
#define MAPPING_MISC_BUILD_ID (1U << 14) /* 5.12 */
#define ATTR_FLAG_BUILD_ID BIT(34)       /* 5.12 */
#define ATTR_FLAG_REMOVE_ON_EXEC BIT(36) /* 5.13 */
#define CONFIG_SHIFT_OF_PMU 32           /* 5.13 */
#define READ_FORMAT_LOST (1U << 4)       /* 6.0 */

/* The word of one-bit fields. Every target is little-endian, so the first is its lowest bit. */
typedef uint64_t __attribute__((may_alias)) attr_flag_word;

static inline attr_flag_word *attr_flags(struct perf_event_attr *attr)
{
	return (attr_flag_word *)((char *)attr + offsetof(struct perf_event_attr, read_format) +
	                          sizeof(attr->read_format));
}

/* The start of `union bpf_attr`, for BPF_PROG_LOAD. Any kernel takes a longer one whose rest is zero. */
struct program_load {
	uint32_t type, instruction_count;
	uint64_t instructions, licence;
	uint32_t log_level, log_size;
	uint64_t log;
	uint32_t kernel_version, flags;
};
