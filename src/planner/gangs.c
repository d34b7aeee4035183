#include "gangs.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "rendezvous.h"

enum { PORT_ATTEMPTS = 100 };

/* One that is free on every address, since that is where rank 0 will listen. 0 with errno set. */
static int free_port(void)
{
    AUTO_CLOSE int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    if (descriptor < 0 || bind(descriptor, (struct sockaddr *)&address, size) < 0 ||
        getsockname(descriptor, (struct sockaddr *)&address, &size) < 0)
        return 0;
    return ntohs(address.sin_port);
}

static bool port_is_chosen(const Gangs *gangs, int port)
{
    LIST_EACH(choice, gangs->choices)
        if (choice->port == port)
            return true;
    return false;
}

static bool choose_port(const Gangs *gangs, GangChoice *choice, Error *error)
{
    for (int attempt = 0; attempt < PORT_ATTEMPTS; attempt++) {
        int port = gangs->described ? RENDEZVOUS_USUAL_PORT + (int)(choice - gangs->choices.items)
                                    : free_port();
        if (port > 0 && !port_is_chosen(gangs, port)) {
            choice->port = port;
            return true;
        }
        errno = port > 0 ? EADDRINUSE : errno;
    }
    return error_set(error, STATUS_FAILED,
                     "cannot find a free port for the gang: %s; state `master_port`",
                     strerror(errno));
}

static GangChoice *choice_for(Gangs *gangs, const char *pool)
{
    LIST_EACH(choice, gangs->choices)
        if (string_equal(choice->pool, pool))
            return choice;
    GangChoice choice = {.pool = arena_copy_string(gangs->arena, pool)};
    choice.run_id = gangs->described ? choice.pool
                                     : arena_format(gangs->arena, "%s-%lld-%d", pool,
                                                    (long long)time(NULL), getpid());
    LIST_PUSH(gangs->arena, &gangs->choices, choice);
    return &gangs->choices.items[gangs->choices.count - 1];
}

bool gangs_complete(Gangs *gangs, const char *pool, Rendezvous *rendezvous, Error *error)
{
    GangChoice *choice = choice_for(gangs, pool);
    if (!rendezvous->master_port && !choice->port && !choose_port(gangs, choice, error))
        return false;
    rendezvous->master_port = rendezvous->master_port ?: choice->port;
    rendezvous->run_id = rendezvous->run_id ?: choice->run_id;
    return true;
}
