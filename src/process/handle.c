#include "drover/process/handle.h"

#include <stdlib.h>
#include <uv.h>

static void free_holder(uv_handle_t *handle)
{
    free(handle->data);
}

void handle_close(void *handle)
{
    uv_close(handle, free_holder);
}
