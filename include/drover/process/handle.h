/* The end of a libuv handle. */
#pragma once

/* Closes any kind of handle, and frees its `data`, which holds the handle, once libuv is done. */
void handle_close(void *handle);
