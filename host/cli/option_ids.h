/* Every option of every command, with its long name. Code reads an option by its id, so a typo does not
 * compile. */
#pragma once

/* Starts another line in an option's help, in the column of the first. */
#define HELP_LINE "\n                            "

#define OPTION_IDS(X)                                                                                        \
	X(OPTION_AFTER, "after")                                                                             \
	X(OPTION_AGENT_DIR, "agent-dir")                                                                     \
	X(OPTION_ALL_CPUS, "all-cpus")                                                                       \
	X(OPTION_BEFORE, "before")                                                                           \
	X(OPTION_BOARD, "board")                                                                             \
	X(OPTION_BREAKPOINTS, "breakpoints")                                                                 \
	X(OPTION_CALL_GRAPH, "call-graph")                                                                   \
	X(OPTION_CALLERS, "callers")                                                                         \
	X(OPTION_CATCH, "catch")                                                                             \
	X(OPTION_COMM, "comm")                                                                               \
	X(OPTION_CONTEXT, "context")                                                                         \
	X(OPTION_COUNT, "count")                                                                             \
	X(OPTION_CPU, "cpu")                                                                                 \
	X(OPTION_DEBUG_DIR, "debug-dir")                                                                     \
	X(OPTION_DEFINITION, "definition")                                                                   \
	X(OPTION_DETACH, "detach")                                                                           \
	X(OPTION_DIR, "dir")                                                                                 \
	X(OPTION_DSO, "dso")                                                                                 \
	X(OPTION_DURATION, "duration")                                                                       \
	X(OPTION_DURING, "during")                                                                           \
	X(OPTION_EVENT, "event")                                                                             \
	X(OPTION_EXEC, "exec")                                                                               \
	X(OPTION_FAIL_ABOVE, "fail-above")                                                                   \
	X(OPTION_FAIL_MIN_SHARE, "fail-min-share")                                                           \
	X(OPTION_FAIL_STATUS, "fail-status")                                                                 \
	X(OPTION_FAIL_TOTAL_ABOVE, "fail-total-above")                                                       \
	X(OPTION_FIELDS, "fields")                                                                           \
	X(OPTION_FORCE, "force")                                                                             \
	X(OPTION_FORMAT, "format")                                                                           \
	X(OPTION_FREQ, "freq")                                                                               \
	X(OPTION_FUNCS, "funcs")                                                                             \
	X(OPTION_HEAP, "heap")                                                                               \
	X(OPTION_HEAP_INTERVAL, "heap-interval")                                                             \
	X(OPTION_HELP, "help")                                                                               \
	X(OPTION_INPUT, "input")                                                                             \
	X(OPTION_INTERVAL, "interval-print")                                                                 \
	X(OPTION_INTR_REGS, "intr-regs")                                                                     \
	X(OPTION_JSON, "json")                                                                               \
	X(OPTION_KALLSYMS, "kallsyms")                                                                       \
	X(OPTION_LATENCY, "latency")                                                                         \
	X(OPTION_LEAKS, "leaks")                                                                             \
	X(OPTION_LINE, "line")                                                                               \
	X(OPTION_LOGIN, "login")                                                                             \
	X(OPTION_MEMORY, "memory")                                                                           \
	X(OPTION_MIN, "min")                                                                                 \
	X(OPTION_MIN_PERCENT, "min-percent")                                                                 \
	X(OPTION_NO_BPF, "no-bpf")                                                                           \
	X(OPTION_NO_CHILDREN, "no-children")                                                                 \
	X(OPTION_NO_INLINE, "no-inline")                                                                     \
	X(OPTION_OFF_CPU, "off-cpu")                                                                         \
	X(OPTION_OUTPUT, "output")                                                                           \
	X(OPTION_PER, "per")                                                                                 \
	X(OPTION_PID, "pid")                                                                                 \
	X(OPTION_PROBE, "probe")                                                                             \
	X(OPTION_PROCESSES, "processes")                                                                     \
	X(OPTION_REALTIME, "realtime")                                                                       \
	X(OPTION_RING, "ring")                                                                               \
	X(OPTION_SHOW_TASK_EVENTS, "show-task-events")                                                       \
	X(OPTION_ROOM, "room")                                                                               \
	X(OPTION_SAMPLER, "sampler")                                                                         \
	X(OPTION_SLOWER_THAN, "slower-than")                                                                 \
	X(OPTION_SNAPSHOT_ON, "snapshot-on")                                                                 \
	X(OPTION_SORT, "sort")                                                                               \
	X(OPTION_SOURCE, "source")                                                                           \
	X(OPTION_SOURCE_DIR, "source-dir")                                                                   \
	X(OPTION_SOURCE_MAP, "source-map")                                                                   \
	X(OPTION_SSH, "ssh")                                                                                 \
	X(OPTION_STACK, "stack")                                                                             \
	X(OPTION_STACK_SIZE, "stack-size")                                                                   \
	X(OPTION_STACKS, "stacks")                                                                           \
	X(OPTION_STOP, "stop")                                                                               \
	X(OPTION_SUDO, "sudo")                                                                               \
	X(OPTION_STDIO, "stdio")                                                                             \
	X(OPTION_SYSCALLS, "syscalls")                                                                       \
	X(OPTION_SYSROOT, "sysroot")                                                                         \
	X(OPTION_TID, "tid")                                                                                 \
	X(OPTION_TIME, "time")                                                                               \
	X(OPTION_TREE, "tree")                                                                               \
	X(OPTION_UNWINDER, "unwinder")                                                                       \
	X(OPTION_USER_REGS, "user-regs")                                                                     \
	X(OPTION_VARS, "vars")                                                                               \
	X(OPTION_WAIT, "wait")                                                                               \
	X(OPTION_WAITS, "waits")                                                                             \
	X(OPTION_WAKEUPS, "wakeups")                                                                         \
	X(OPTION_WEIGHT, "weight")                                                                           \
	X(OPTION_WINDOW, "window")                                                                           \
	X(OPTION_WITH_BINARIES, "with-binaries")

#define OPTION_ID(id, name) id,

enum option_id {
	END_OF_OPTIONS,
	OPTION_IDS(OPTION_ID) OPTION_ID_COUNT
};

#undef OPTION_ID
