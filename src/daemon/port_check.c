#include "port_check.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "drover/base/memory.h"
#include "drover/process/handle.h"

/* For the rest of an answer, so that the server does not find its client gone and log that. */
enum { BODY_PATIENCE = 100 };

/* One socket's try. A server may listen on either family's loopback address. */
typedef struct {
    uv_tcp_t tcp;
    uv_connect_t connect;
    PortCheck *check;
    int family;
} Connection;

struct PortCheck {
    uv_timer_t timer; /* until it concludes */
    int port;
    char *request; /* NULL: a connection is enough */
    Connection *connection;
    char status_line[sizeof "HTTP/1.1 200"];
    size_t received;
    int failure; /* libuv's; if neither family connects, that of IPv4 */
    PortCheckDone *done;
    void *context;
};

static void try_family(PortCheck *check, int family);

static void hang_up(PortCheck *check)
{
    if (check->connection)
        handle_close(&check->connection->tcp);
    check->connection = NULL;
}

static const char *fault_of(const PortCheck *check)
{
    if (check->failure)
        return uv_strerror(check->failure);
    if (!check->request)
        return NULL;
    if (fnmatch("HTTP/1.[01] [0-9][0-9][0-9]", check->status_line, 0) != 0)
        return "the answer was not HTTP";
    return strchr("23", check->status_line[strlen("HTTP/1.1 ")]) ? NULL : check->status_line;
}

static void conclude(uv_timer_t *timer)
{
    PortCheck *check = timer->data;
    hang_up(check);
    check->done(check->context, fault_of(check));
}

static void finish(PortCheck *check)
{
    hang_up(check);
    uv_timer_start(&check->timer, conclude, 0, 0);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle, (void)suggested;
    static char bytes[16 << 10];
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer)
{
    PortCheck *check = ((Connection *)stream->data)->check;
    if (length < 0) {
        check->failure = check->received ? 0 : UV_ECONNRESET;
        finish(check);
        return;
    }
    size_t wanted = sizeof check->status_line - 1 - check->received;
    size_t taken = MIN((size_t)length, wanted);
    memcpy(check->status_line + check->received, buffer->base, taken);
    check->received += taken;
    if (taken > 0 && taken == wanted)
        uv_timer_start(&check->timer, conclude, BODY_PATIENCE, 0);
}

/* With nobody listening, a socket that happens to get that very port connects to itself. */
static bool reached_itself(const Connection *connection)
{
    struct sockaddr_in6 own = {0};
    uv_tcp_getsockname(&connection->tcp, (struct sockaddr *)&own, &(int){sizeof own});
    return ntohs(own.sin6_port) == connection->check->port;
}

static bool send_request(Connection *connection)
{
    uv_stream_t *stream = (uv_stream_t *)&connection->tcp;
    uv_buf_t request =
        uv_buf_init(connection->check->request, (unsigned)strlen(connection->check->request));
    return uv_try_write(stream, &request, 1) == (int)request.len &&
           uv_read_start(stream, lend_buffer, on_read) == 0;
}

static void give_up_family(PortCheck *check, int family, int failure)
{
    hang_up(check);
    if (family == AF_INET6) {
        finish(check);
        return;
    }
    check->failure = failure;
    try_family(check, AF_INET6);
}

static void on_connected(uv_connect_t *connect, int status)
{
    if (status == UV_ECANCELED)
        return;
    Connection *connection = connect->handle->data;
    PortCheck *check = connection->check;
    if (status < 0 || reached_itself(connection)) {
        give_up_family(check, connection->family, status < 0 ? status : UV_ECONNREFUSED);
        return;
    }
    check->failure = check->request && !send_request(connection) ? UV_ECONNRESET : 0;
    if (check->failure || !check->request)
        finish(check);
}

static void try_family(PortCheck *check, int family)
{
    struct sockaddr_in6 address;
    if (family == AF_INET)
        uv_ip4_addr("127.0.0.1", check->port, (struct sockaddr_in *)&address);
    else
        uv_ip6_addr("::1", check->port, &address);
    Connection *connection = check->connection = NEW(Connection);
    *connection = (Connection){.check = check, .family = family};
    uv_tcp_init(check->timer.loop, &connection->tcp);
    connection->tcp.data = connection;
    int status = uv_tcp_connect(&connection->connect, &connection->tcp, (struct sockaddr *)&address,
                                on_connected);
    if (status < 0)
        give_up_family(check, family, status);
}

PortCheck *port_check_start(uv_loop_t *loop, int port, const char *path, PortCheckDone *done,
                            void *context)
{
    PortCheck *check = NEW(PortCheck);
    *check = (PortCheck){.port = port, .done = done, .context = context};
    uv_timer_init(loop, &check->timer);
    check->timer.data = check;
    if (path)
        check->request = memory_format("GET %s HTTP/1.1\r\nHost: localhost:%d\r\nUser-Agent: "
                                       "drover\r\nConnection: close\r\n\r\n",
                                       path, port);
    try_family(check, AF_INET);
    return check;
}

void port_check_close(PortCheck *check)
{
    hang_up(check);
    free(check->request);
    handle_close(&check->timer);
}
