#include "port_check.h"

#include <string.h>

#include "drover/base/text.h"
#include "drover/process/handle.h"

/* One socket's try. A server may listen on either family's loopback address. */
typedef struct {
    uv_tcp_t tcp;
    uv_connect_t connect;
    PortCheck *check;
    int family;
} Connection;

struct PortCheck {
    uv_loop_t *loop;
    int port;
    char *request; /* NULL: a connection is enough */
    Connection *connection;
    char status_line[sizeof "HTTP/1.1 200"];
    size_t received;
    PortCheckDone *done; /* NULL once called */
    void *context;
};

static bool try_family(PortCheck *check, int family);

static void hang_up(PortCheck *check)
{
    if (check->connection)
        handle_close(&check->connection->tcp);
    check->connection = NULL;
}

/* The callback may close the check. */
static void conclude(PortCheck *check, bool good)
{
    PortCheckDone *done = check->done;
    check->done = NULL;
    if (done)
        done(check->context, good);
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
        hang_up(check);
        conclude(check, false);
        return;
    }
    size_t wanted = sizeof check->status_line - 1 - check->received;
    size_t taken = (size_t)length < wanted ? (size_t)length : wanted;
    memcpy(check->status_line + check->received, buffer->base, taken);
    check->received += taken;
    const char *version = string_after(check->status_line, "HTTP/1.");
    if (taken == wanted)
        conclude(check, version && (version[2] == '2' || version[2] == '3'));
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

static void on_connected(uv_connect_t *connect, int status)
{
    if (status == UV_ECANCELED)
        return;
    Connection *connection = connect->handle->data;
    PortCheck *check = connection->check;
    bool connected = status == 0 && !reached_itself(connection);
    if (connected && check->request && send_request(connection))
        return;
    hang_up(check);
    if (connected || connection->family == AF_INET6 || !try_family(check, AF_INET6))
        conclude(check, connected && !check->request);
}

static bool try_family(PortCheck *check, int family)
{
    struct sockaddr_in6 address;
    if (family == AF_INET)
        uv_ip4_addr("127.0.0.1", check->port, (struct sockaddr_in *)&address);
    else
        uv_ip6_addr("::1", check->port, &address);
    Connection *connection = check->connection = NEW(Connection);
    *connection = (Connection){.check = check, .family = family};
    uv_tcp_init(check->loop, &connection->tcp);
    connection->tcp.data = connection;
    if (uv_tcp_connect(&connection->connect, &connection->tcp, (struct sockaddr *)&address,
                       on_connected) == 0)
        return true;
    hang_up(check);
    return false;
}

PortCheck *port_check_start(uv_loop_t *loop, int port, const char *path, PortCheckDone *done,
                            void *context)
{
    PortCheck *check = NEW(PortCheck);
    *check = (PortCheck){.loop = loop, .port = port, .done = done, .context = context};
    if (path)
        check->request = memory_format("GET %s%s HTTP/1.1\r\nHost: localhost:%d\r\nUser-Agent: "
                                       "drover\r\nConnection: close\r\n\r\n",
                                       path[0] == '/' ? "" : "/", path, port);
    if (try_family(check, AF_INET))
        return check;
    port_check_close(check);
    return NULL;
}

void port_check_close(PortCheck *check)
{
    hang_up(check);
    free(check->request);
    free(check);
}
