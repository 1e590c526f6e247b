/* Holds the stepped program's other threads still. Steps are slow, so a runtime would move its work to them.
 */
#pragma once

#include <sys/types.h>

/* Stops every thread but the first. */
void other_threads_hold(pid_t process);
/* Long enough for Go's monitor to decide that the running goroutine has had its turn. */
void other_threads_run_briefly(pid_t process);
