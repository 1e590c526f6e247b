/*
 * Ignored and blocked signals pass through exec. This is the one place that keeps those that we inherit from
 * harming us, and ours from harming our children.
 */
#pragma once

/* First thing in main. Unblocks every signal, and stops ignoring SIGCHLD, which would lose children's ends.
 */
void signal_settings_init(void);

/* These two are for a child, between fork and exec. */

/* A helper such as ssh gets the defaults, but outlives Ctrl-C, so that the recording can be finished. */
void signal_settings_for_helper(void);
/* The user's command gets what it would have had without us, but can be stopped by SIGINT and SIGTERM. */
void signal_settings_for_command(void);
