/* What the spawner and its keepers both do. */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "spawner.h"

void *pages_map(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        _exit(1);
    return pages;
}

bool children_wait(int socket, bool briefly)
{
    struct pollfd sources[] = {{socket, POLLIN, 0}, {CHILD_SIGNALS, POLLIN, 0}};
    poll(sources, 2, briefly ? CHILDREN_RETRY_PAUSE : -1);
    if (sources[0].revents)
        return true;
    struct signalfd_siginfo signal;
    (void)!read(CHILD_SIGNALS, &signal, sizeof signal);
    return false;
}

void daemon_send(const void *report, size_t size)
{
    while (send(DAEMON_SOCKET, report, size, MSG_NOSIGNAL) < 0 &&
           (errno == ENOBUFS || errno == ENOMEM))
        poll(NULL, 0, CHILDREN_RETRY_PAUSE);
}
