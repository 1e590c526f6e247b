/* Why a value is missing. Each is printed in parentheses, and explained in docs/probe-values.md. */
#pragma once

#define MARKER_OPTIMIZED_OUT "optimized out"
#define MARKER_ENTRY_VALUE "entry value"
#define MARKER_FLOAT_REGISTER "floating-point register"
#define MARKER_COMPUTED "computed value"
#define MARKER_NOT_LIVE "not yet live"
#define MARKER_PROLOGUE "in prologue"
#define MARKER_EPILOGUE "in epilogue"
#define MARKER_NO_FRAME "frame unknown"
#define MARKER_RETURNED "gone at return"
#define MARKER_VOID "void"
#define MARKER_RESULT_UNKNOWN "result's place unknown"
#define MARKER_THREAD_LOCAL "thread-local"
#define MARKER_OTHER_FILE "in another file"
#define MARKER_VIRTUAL_BASE "in a virtual base"
#define MARKER_UNION "in a union"
#define MARKER_MERGED "merged code"
#define MARKER_TYPE "unsupported type"
#define MARKER_OPERAND "unsupported operand"
#define MARKER_OUT_OF_REACH "out of reach"

/* These are known only at a hit. */
#define MARKER_FAULT "fault"
#define MARKER_STRING "unreadable string"
#define MARKER_NO_ROOM "no room"
#define MARKER_NOT_RECORDED "not recorded"
