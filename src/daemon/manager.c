/* The sending side of sd_notify: what drover tells systemd. */
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "state.h"

/* While workers drain, each beat buys far more time than there is until the next. */
enum { STATUS_DELAY = 100, DRAIN_BEAT = 5000, DRAIN_EXTENSION = 30000 };

struct Manager {
    uv_timer_t timer;
    Daemon *daemon;
    int socket;
    struct sockaddr_un address;
    socklen_t address_size;
    Millis watchdog_beat; /* 0: none */
    bool stopping;
    Text status; /* as last sent */
};

void manager_say(Manager *manager, const char *message)
{
    if (manager)
        sendto(manager->socket, message, strlen(message), MSG_DONTWAIT | MSG_NOSIGNAL,
               (struct sockaddr *)&manager->address, manager->address_size);
}

/* "STATUS=reload: 3 ready, 1 starting". */
static void describe(const Supervisor *supervisor, Text *out)
{
    const char *activity = supervisor_activity(supervisor);
    text_format(out, "STATUS=%s%s", activity ? activity : "", activity ? ": " : "");
    size_t start = out->length;
    for (WorkerState state = 0; state < WORKER_STATE_COUNT; state++) {
        int count = 0;
        for (const Pool *pool = supervisor_pools(supervisor); pool; pool = pool->next)
            count += pool_count(pool, state);
        if (count > 0)
            text_format(out, "%s%d %s", out->length > start ? ", " : "", count,
                        worker_state_name(state));
    }
    if (out->length == start)
        text_add(out, "no workers");
}

static void say_status(Manager *manager)
{
    Text status = {0};
    describe(manager->daemon->supervisor, &status);
    if (!string_equal(status.bytes, manager->status.bytes))
        manager_say(manager, status.bytes);
    text_free(&manager->status);
    manager->status = status;
}

static void beat(uv_timer_t *timer)
{
    Manager *manager = timer->data;
    Millis pause = manager->watchdog_beat;
    say_status(manager);
    if (manager->watchdog_beat)
        manager_say(manager, "WATCHDOG=1");
    if (manager->stopping) {
        AUTO_FREE char *extension = memory_format("EXTEND_TIMEOUT_USEC=%d", DRAIN_EXTENSION * 1000);
        manager_say(manager, extension);
        pause = pause && pause < DRAIN_BEAT ? pause : DRAIN_BEAT;
    }
    if (pause)
        uv_timer_start(timer, beat, (uint64_t)pause, 0);
}

void manager_refresh(Manager *manager)
{
    if (!manager)
        return;
    if (!manager->stopping && supervisor_is_stopping(manager->daemon->supervisor)) {
        manager->stopping = true;
        manager_say(manager, "STOPPING=1");
        beat(&manager->timer);
    } else if (!uv_is_active((uv_handle_t *)&manager->timer) ||
               uv_timer_get_due_in(&manager->timer) > STATUS_DELAY) {
        uv_timer_start(&manager->timer, beat, STATUS_DELAY, 0);
    }
}

static Millis watchdog_beat(void)
{
    const char *timeout = getenv("WATCHDOG_USEC"), *owner = getenv("WATCHDOG_PID");
    if (!timeout || (owner && strtol(owner, NULL, 10) != getpid()))
        return 0;
    long long microseconds = strtoll(timeout, NULL, 10);
    return microseconds > 0 ? microseconds / 3000 + 1 : 0;
}

Manager *manager_open(Daemon *daemon)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!path || !*path || strlen(path) > sizeof address.sun_path)
        return NULL;
    memcpy(address.sun_path, path, strlen(path));
    if (path[0] == '@')
        address.sun_path[0] = '\0';
    Manager *manager = NEW(Manager);
    *manager = (Manager){.daemon = daemon,
                         .socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0),
                         .address = address,
                         .address_size =
                             (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path)),
                         .watchdog_beat = watchdog_beat()};
    uv_timer_init(&daemon->loop, &manager->timer);
    manager->timer.data = manager;
    return manager;
}

void manager_close(Manager *manager)
{
    if (!manager)
        return;
    close(manager->socket);
    text_free(&manager->status);
    handle_close(&manager->timer);
}
