#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Signals are left to the main thread, whose waits they end; but for SIGBUS. False with errno. */
bool thread_start(pthread_t *thread, void *(*work)(void *), void *argument);
