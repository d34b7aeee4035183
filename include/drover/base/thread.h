/* Threads beside the loop's. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* With a small stack, and every signal blocked: those are for the loop. False if there is none. */
bool thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
