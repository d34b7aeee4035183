#include "drover/process/handle.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/base/list.h"

int handle_open_loop(uv_loop_t *loop)
{
    int trial[] = {-1, -1, dup(STDERR_FILENO)};
    int failure = trial[2] < 0 || pipe(trial) < 0 ? -errno : 0;
    for (size_t i = 0; i < COUNT_OF(trial); i++)
        file_close(&trial[i]);
    return failure ? failure : uv_loop_init(loop);
}

static void free_holder(uv_handle_t *handle)
{
    free(handle->data);
}

void handle_close(void *handle)
{
    uv_close(handle, free_holder);
}
