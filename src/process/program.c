/* Where drover's own helper programs are. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "drover/process/spawner.h"

bool spawner_find_program(const char *name, Text *path, Error *error)
{
    char self[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return error_set(error, STATUS_FAILED, "cannot read /proc/self/exe: %s; mount /proc",
                         strerror(errno));
    const char *folder = dirname(self);
    const char *const places[] = {"", "/" DROVER_LIBEXEC_FROM_BIN};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        text_truncate(path, 0);
        text_format(path, "%s%s/%s", folder, places[i], name);
        if (access(path->bytes, X_OK) == 0)
            return true;
    }
    return error_set(error, STATUS_FAILED,
                     "cannot find %s in %s or %s/%s; install drover whole, with `cmake --install`",
                     name, folder, folder, DROVER_LIBEXEC_FROM_BIN);
}
