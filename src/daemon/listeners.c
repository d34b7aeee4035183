/* The sockets of `listen`, which stay open across restarts and reloads. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/control/address.h"
#include "state.h"

enum { FIRST_PASSED_DESCRIPTOR = 3, SOCKET_MODE = 0777 };

struct Listener {
    char *address;
    char *path; /* to remove, or NULL */
    int port;   /* that drover has bound, or 0 */
    int socket;
    Listener *prev, *next;
};

/* These return the socket, or -1 with the cause in `error`. */
typedef int Opener(const Address *address, Error *error);

static int failure(Error *error, const char *cause)
{
    error_set(error, STATUS_USAGE, "%s", cause);
    return -1;
}

static int bind_tcp(const struct addrinfo *place)
{
    int opened = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(opened, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (opened >= 0 &&
        (bind(opened, place->ai_addr, place->ai_addrlen) < 0 || listen(opened, INT_MAX) < 0))
        file_close(&opened);
    return opened;
}

int listener_open_tcp(const Address *address, Error *error)
{
    AUTO_FREE char *port = memory_format("%d", address->number);
    struct addrinfo *places, wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(address->name, port, &wanted, &places);
    if (status != 0)
        return failure(error, gai_strerror(status));
    /* A name such as localhost may have both, and more clients can reach IPv4. */
    const struct addrinfo *chosen = places;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    int opened = bind_tcp(chosen->ai_family == AF_INET ? chosen : places);
    if (opened < 0)
        failure(error, strerror(errno));
    freeaddrinfo(places);
    return opened;
}

static int open_unix(const Address *address, Error *error)
{
    int opened = unix_listen(address->name, SOCKET_MODE);
    return opened >= 0 ? opened : failure(error, strerror(errno));
}

/* drover's own descriptors are close-on-exec, so none passes for an inherited one. */
static int adopt(int descriptor, Error *error)
{
    int type;
    if (fcntl(descriptor, F_GETFD) != 0 ||
        getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) < 0)
        return failure(error, "drover was not started with a socket on that descriptor");
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, FIRST_PASSED_DESCRIPTOR);
    return copy >= 0 ? copy : failure(error, strerror(errno));
}

static int open_descriptor(const Address *address, Error *error)
{
    return adopt(address->number, error);
}

static int open_systemd(const Address *address, Error *error)
{
    const char *owner = getenv("LISTEN_PID"), *listed = getenv("LISTEN_FDNAMES");
    AUTO_FREE char *names =
        memory_copy_string(owner && listed && strtol(owner, NULL, 10) == getpid() ? listed : "");
    int descriptor = FIRST_PASSED_DESCRIPTOR;
    for (char *rest = names, *name; (name = strsep(&rest, ":")); descriptor++) {
        const char *ending = string_after(name, address->name);
        if (string_equal(ending, "") || string_equal(ending, ".socket"))
            return adopt(descriptor, error);
    }
    return failure(error, "systemd passed no socket of that name (see its FileDescriptorName=)");
}

static Opener *const openers[] = {
    [ADDRESS_TCP] = listener_open_tcp,
    [ADDRESS_UNIX] = open_unix,
    [ADDRESS_DESCRIPTOR] = open_descriptor,
    [ADDRESS_SYSTEMD] = open_systemd,
};

int listeners_find(const Daemon *daemon, const Address *address)
{
    const Listener *listener;
    DL_FOREACH(daemon->listeners, listener)
        if (strcmp(listener->address, address->text) == 0)
            return listener->socket;
    return -1;
}

/* The owner and mode that it would have if a worker had made it. Others may write to its folder,
 * so no link is followed. */
static bool hand_over(const char *path, const PoolPlan *pool)
{
    const Identity *identity = pool->identity;
    int mask = pool->config->umask;
    return (mask == CONFIG_UNSTATED ||
            fchmodat(AT_FDCWD, path, SOCKET_MODE & ~(mode_t)mask, AT_SYMLINK_NOFOLLOW) == 0) &&
           (!identity || !identity->other || lchown(path, identity->uid, identity->gid) == 0);
}

static bool refuse(const Daemon *daemon, const PoolConfig *pool, Error *error)
{
    const Listener *holder = NULL;
    if (pool->listen.kind == ADDRESS_TCP)
        DL_SEARCH_SCALAR(daemon->listeners, holder, port, pool->listen.number);
    if (holder)
        error_set(error, STATUS_USAGE,
                  "drover keeps %s open until the reload is over; reload to another port first, or "
                  "restart drover",
                  holder->address);
    return error_prefix(error, "pool %s cannot listen on %s", pool->name, pool->listen.text);
}

static bool open_for(Daemon *daemon, const PoolPlan *pool, Error *error)
{
    const Address *address = &pool->config->listen;
    int opened = openers[address->kind](address, error);
    if (opened >= 0 && address->kind == ADDRESS_UNIX && !hand_over(address->name, pool)) {
        failure(error, strerror(errno));
        unlink(address->name);
        file_close(&opened);
    }
    if (opened < 0)
        return refuse(daemon, pool->config, error);
    /* Connections inherit it. Without it each keep-alive request waits out a delayed ACK. */
    setsockopt(opened, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    Listener *listener = NEW(Listener);
    *listener = (Listener){.address = memory_copy_string(address->text), .socket = opened};
    listener->path = address->kind == ADDRESS_UNIX ? memory_copy_string(address->name) : NULL;
    listener->port = address->kind == ADDRESS_TCP ? address->number : 0;
    DL_APPEND(daemon->listeners, listener);
    return true;
}

bool listeners_open(Daemon *daemon, const Plan *plan, Error *error)
{
    LIST_EACH(pool, plan->pools) {
        const Address *address = &pool->config->listen;
        bool needed = address->kind != ADDRESS_NONE && pool->workers.count > 0;
        if (needed && listeners_find(daemon, address) < 0 && !open_for(daemon, pool, error))
            return false;
    }
    return true;
}

static bool is_used(const Listener *listener, const Config *config)
{
    LIST_EACH(pool, config->pools)
        if (pool->listen.kind != ADDRESS_NONE && strcmp(pool->listen.text, listener->address) == 0)
            return true;
    return false;
}

void listeners_keep(Daemon *daemon, const Config *config)
{
    Listener *all = daemon->listeners, *listener, *next;
    daemon->listeners = NULL;
    DL_FOREACH_SAFE(all, listener, next) {
        if (config && is_used(listener, config)) {
            DL_APPEND(daemon->listeners, listener);
            continue;
        }
        if (listener->path)
            unlink(listener->path);
        close(listener->socket);
        free(listener->address);
        free(listener->path);
        free(listener);
    }
}
