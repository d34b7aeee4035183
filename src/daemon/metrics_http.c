/* libmicrohttpd, without threads: the loop watches its epoll descriptor and keeps its timer. */
#include <dlfcn.h>
#include <microhttpd.h>
#include <string.h>
#include <sys/param.h>

#include "metrics.h"

#define LIBRARY "libmicrohttpd.so.12"
#define PLAIN_TEXT "text/plain; charset=utf-8"
#define EXPOSITION "text/plain; version=0.0.4; charset=utf-8"

enum { IDLE_SECONDS = 30 };

static struct {
    __typeof__(MHD_start_daemon) *start_daemon;
    __typeof__(MHD_stop_daemon) *stop_daemon;
    __typeof__(MHD_run) *run;
    __typeof__(MHD_get_timeout) *get_timeout;
    __typeof__(MHD_get_daemon_info) *get_daemon_info;
    __typeof__(MHD_get_connection_info) *get_connection_info;
    __typeof__(MHD_suspend_connection) *suspend_connection;
    __typeof__(MHD_resume_connection) *resume_connection;
    __typeof__(MHD_create_response_from_buffer) *create_response_from_buffer;
    __typeof__(MHD_add_response_header) *add_response_header;
    __typeof__(MHD_queue_response) *queue_response;
    __typeof__(MHD_destroy_response) *destroy_response;
} mhd;

typedef struct Scraper {
    struct MHD_Connection *connection;
    bool waiting, evicted;
    struct Scraper *prev, *next;
} Scraper;

struct Endpoint {
    uv_poll_t poll;
    uv_timer_t timer;
    struct MHD_Daemon *server;
    EndpointOwner owner;
    Scraper *scrapers; /* the one that asked longest ago first */
    bool has_closed;   /* a connection, in this run */
};

bool endpoint_load_library(Error *error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
#define FIND(name) (mhd.name = dlsym(library, "MHD_" #name))
    bool found = library && FIND(start_daemon) && FIND(stop_daemon) && FIND(run) &&
                 FIND(get_timeout) && FIND(get_daemon_info) && FIND(get_connection_info) &&
                 FIND(suspend_connection) && FIND(resume_connection) &&
                 FIND(create_response_from_buffer) && FIND(add_response_header) &&
                 FIND(queue_response) && FIND(destroy_response);
    return found || error_set(error, STATUS_USAGE,
                              "%s; install libmicrohttpd (in Debian, libmicrohttpd12)", dlerror());
}

static struct MHD_Response *new_response(const char *type, char *bytes, size_t length,
                                         enum MHD_ResponseMemoryMode mode)
{
    struct MHD_Response *response = mhd.create_response_from_buffer(length, bytes, mode);
    if (!response || !mhd.add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type))
        memory_exhausted();
    return response;
}

static enum MHD_Result say(struct MHD_Connection *connection, unsigned status, const char *words)
{
    struct MHD_Response *response =
        new_response(PLAIN_TEXT, (char *)words, strlen(words), MHD_RESPMEM_PERSISTENT);
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        mhd.add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = mhd.queue_response(connection, status, response);
    mhd.destroy_response(response);
    return result;
}

static enum MHD_Result route(Endpoint *endpoint, Scraper *scraper, const char *path)
{
    struct MHD_Connection *connection = scraper->connection;
    if (string_equal(path, "/healthz"))
        return endpoint->owner.is_healthy(endpoint->owner.context)
                   ? say(connection, MHD_HTTP_OK, "healthy\n")
                   : say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "not healthy\n");
    if (!string_equal(path, "/metrics"))
        return say(connection, MHD_HTTP_NOT_FOUND, "drover serves /metrics and /healthz\n");
    scraper->waiting = true;
    mhd.suspend_connection(connection);
    endpoint->owner.on_scrape(endpoint->owner.context);
    return MHD_YES;
}

/* Called when the head of a request has come, for each part of its body, and at its end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *body_length, void **begun)
{
    (void)version, (void)body;
    Endpoint *endpoint = context;
    if (!string_equal(method, "GET") && !string_equal(method, "HEAD"))
        return say(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "drover answers GET and HEAD\n");
    /* An answer before the end would close a connection that the scraper wants to keep. */
    if (!*begun || *body_length > 0) {
        *begun = endpoint;
        *body_length = 0;
        return MHD_YES;
    }
    Scraper *scraper =
        mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    DL_DELETE(endpoint->scrapers, scraper);
    DL_APPEND(endpoint->scrapers, scraper);
    return route(endpoint, scraper, path);
}

/* Keeps a place free for the next to connect, so that stalled scrapers cannot lock others out. */
static void make_room(Endpoint *endpoint)
{
    int count = 0;
    Scraper *scraper, *oldest = NULL;
    DL_FOREACH(endpoint->scrapers, scraper) {
        count += !scraper->evicted;
        if (!oldest && !scraper->evicted)
            oldest = scraper;
    }
    /* If even the oldest waits for a page, none has stalled, and there will soon be room. */
    if (count < LIMIT_SCRAPERS || !oldest || oldest->waiting)
        return;
    oldest->evicted = true;
    shutdown(
        mhd.get_connection_info(oldest->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        SHUT_RDWR);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode what)
{
    Endpoint *endpoint = context;
    Scraper *scraper = *slot;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        DL_DELETE(endpoint->scrapers, scraper);
        free(scraper);
        endpoint->has_closed = true;
        return;
    }
    scraper = *slot = NEW(Scraper);
    scraper->connection = connection;
    DL_APPEND(endpoint->scrapers, scraper);
}

static void on_timer(uv_timer_t *timer);

static void serve(Endpoint *endpoint)
{
    endpoint->has_closed = false;
    mhd.run(endpoint->server);
    make_room(endpoint);
    /*
     * A server that was full listens again only in the run after a close. A timer of 0 would be
     * run again at once, and starve the rest of the loop.
     */
    MHD_UNSIGNED_LONG_LONG timeout = 0;
    if (endpoint->has_closed || mhd.get_timeout(endpoint->server, &timeout))
        uv_timer_start(&endpoint->timer, on_timer, MAX(timeout, 1), 0);
    else
        uv_timer_stop(&endpoint->timer);
}

static void on_timer(uv_timer_t *timer)
{
    serve(timer->data);
}

static void on_events(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    serve(poll->data);
}

Endpoint *endpoint_open(uv_loop_t *loop, int socket, EndpointOwner owner)
{
    Endpoint *endpoint = NEW(Endpoint);
    endpoint->owner = owner;
    endpoint->server = mhd.start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, endpoint,
        MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_CONNECTION_LIMIT, (unsigned)LIMIT_SCRAPERS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_NOTIFY_CONNECTION,
        on_connection, endpoint, MHD_OPTION_END);
    if (!endpoint->server) {
        free(endpoint);
        return NULL;
    }
    uv_poll_init(loop, &endpoint->poll,
                 mhd.get_daemon_info(endpoint->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_timer_init(loop, &endpoint->timer);
    endpoint->poll.data = endpoint->timer.data = endpoint;
    uv_poll_start(&endpoint->poll, UV_READABLE, on_events);
    return endpoint;
}

/* Without a response they are only resumed. */
static void resume_scrapers(Endpoint *endpoint, struct MHD_Response *response)
{
    Scraper *scraper;
    DL_FOREACH(endpoint->scrapers, scraper) {
        if (!scraper->waiting)
            continue;
        scraper->waiting = false;
        if (response)
            mhd.queue_response(scraper->connection, MHD_HTTP_OK, response);
        mhd.resume_connection(scraper->connection);
    }
}

void endpoint_answer(Endpoint *endpoint, Text page)
{
    struct MHD_Response *response =
        new_response(EXPOSITION, page.bytes, page.length, MHD_RESPMEM_MUST_FREE);
    resume_scrapers(endpoint, response);
    mhd.destroy_response(response);
    serve(endpoint);
}

static void on_poll_closed(uv_handle_t *poll)
{
    Endpoint *endpoint = poll->data;
    handle_close(&endpoint->timer);
}

void endpoint_close(Endpoint *endpoint)
{
    if (!endpoint)
        return;
    uv_timer_stop(&endpoint->timer);
    uv_close((uv_handle_t *)&endpoint->poll, on_poll_closed);
    resume_scrapers(endpoint, NULL);
    mhd.stop_daemon(endpoint->server);
}
