/* The beginning of a libuv loop, and the end of a handle. */
#pragma once

#include <uv.h>

/* As uv_loop_init, which aborts if it gets its first descriptor but not the pipe after it. */
int handle_open_loop(uv_loop_t *loop);

/* Closes any kind of handle, and frees its `data`, which holds the handle, once libuv is done. */
void handle_close(void *handle);
