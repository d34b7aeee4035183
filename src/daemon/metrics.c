/* Keeps the `metrics` endpoint at the config's address, and measures workers for its scrapes. */
#include "metrics.h"

#include <sys/param.h>

#include "chore.h"
#include "drover/base/file.h"

typedef struct {
    int keeper;
    Millis started_at; /* a keeper serves one run after another */
    Usage usage;
} Reading;

struct Metrics {
    uv_timer_t timer;
    Daemon *daemon; /* NULL once it is closed */
    Endpoint *endpoint;
    char *address;
    int port;
    int reserved; /* the socket for a reload that may yet fail, or -1 */
    bool wanted;  /* a scraper waits */
    bool measuring;
    Millis began_at;
    LIST(Reading) readings; /* by keeper */
};

static int compare_readings(const void *left, const void *right)
{
    return ((const Reading *)left)->keeper - ((const Reading *)right)->keeper;
}

/* On another thread. */
static void measure(void *context)
{
    Metrics *metrics = context;
    IntList pids = {0};
    LIST_EACH(reading, metrics->readings)
        reading->usage = usage_measure(reading->keeper, &pids);
    free(pids.items);
    if (metrics->readings.count > 0)
        qsort(metrics->readings.items, (size_t)metrics->readings.count, sizeof(Reading),
              compare_readings);
}

static void meter(const Metrics *metrics, Run *run)
{
    const Reading *reading =
        bsearch(&(Reading){.keeper = run->worker->keeper}, metrics->readings.items,
                (size_t)metrics->readings.count, sizeof(Reading), compare_readings);
    if (!reading || !reading->usage.known || reading->started_at != run->worker->started_at)
        return;
    Usage usage = reading->usage, *metered = &run->metered;
    if (!metered->known)
        *metered = (Usage){.known = true, .kept = usage.kept};
    /* A measurement can miss a process that is ending, and a counter that falls reads as reset. */
    metered->cpu = MAX(metered->cpu, usage.cpu + usage.kept - metered->kept);
    metered->resident = usage.resident;
}

static void begin_round(uv_timer_t *timer);

static void end_round(void *context)
{
    Metrics *metrics = context;
    Run *run;
    if (metrics->daemon && metrics->readings.count > 0)
        DL_FOREACH(metrics->daemon->running, run)
            meter(metrics, run);
    free(metrics->readings.items);
    metrics->readings = (__typeof__(metrics->readings)){0};
    metrics->measuring = metrics->wanted = false;
    if (!metrics->daemon) {
        handle_close(&metrics->timer);
        return;
    }
    /* It rests as long as it worked. However many scrape meanwhile, they share the next page. */
    uv_timer_start(&metrics->timer, begin_round,
                   (uint64_t)(daemon_now(metrics->daemon) - metrics->began_at), 0);
    if (metrics->endpoint) {
        Text page = {0};
        metrics_write_page(&page, metrics->daemon);
        endpoint_answer(metrics->endpoint, page);
    }
}

static void begin_round(uv_timer_t *timer)
{
    Metrics *metrics = timer->data;
    if (!metrics->wanted)
        return;
    const Run *run;
    DL_FOREACH(metrics->daemon->running, run)
        if (run->worker->keeper)
            LIST_PUSH(
                NULL, &metrics->readings,
                (Reading){.keeper = run->worker->keeper, .started_at = run->worker->started_at});
    metrics->measuring = true;
    metrics->began_at = daemon_now(metrics->daemon);
    chore_start(timer->loop, measure, end_round, metrics);
}

static void on_scrape(void *context)
{
    Metrics *metrics = context;
    metrics->wanted = true;
    if (!metrics->measuring && !uv_is_active((uv_handle_t *)&metrics->timer))
        begin_round(&metrics->timer);
}

static bool is_healthy(void *context)
{
    const Metrics *metrics = context;
    return supervisor_is_healthy(metrics->daemon->supervisor);
}

static Metrics *metrics_of(Daemon *daemon)
{
    if (daemon->metrics)
        return daemon->metrics;
    Metrics *metrics = daemon->metrics = NEW(Metrics);
    *metrics = (Metrics){.daemon = daemon, .reserved = -1};
    uv_timer_init(&daemon->loop, &metrics->timer);
    metrics->timer.data = metrics;
    return metrics;
}

static bool reserve(Metrics *metrics, const Address *address, Error *error)
{
    if (!endpoint_load_library(error))
        return false;
    file_close(&metrics->reserved);
    if (!metrics->endpoint || metrics->port != address->number)
        return (metrics->reserved = listener_open_tcp(address, error)) >= 0;
    /* drover itself may be in the way until the reload holds, so only the host can be tried. */
    AUTO_CLOSE int trial = listener_open_tcp(&(Address){.name = address->name}, error);
    return trial >= 0;
}

static bool serve_at(Metrics *metrics, const Address *address, Error *error)
{
    int socket = metrics->reserved >= 0 ? metrics->reserved : listener_open_tcp(address, error);
    metrics->reserved = -1;
    if (socket < 0)
        return false;
    metrics->endpoint = endpoint_open(&metrics->daemon->loop, socket,
                                      (EndpointOwner){metrics, is_healthy, on_scrape});
    if (!metrics->endpoint)
        return error_set(error, STATUS_FAILED, "the HTTP server did not start; raise `ulimit -Hn`");
    metrics->address = memory_copy_string(address->text);
    metrics->port = address->number;
    return true;
}

static void stop_serving(Metrics *metrics)
{
    endpoint_close(metrics->endpoint);
    free(metrics->address);
    metrics->endpoint = NULL;
    metrics->address = NULL;
}

bool metrics_prepare(Daemon *daemon, const Address *address, Error *error)
{
    if (address->kind == ADDRESS_NONE)
        return true;
    Metrics *metrics = metrics_of(daemon);
    if (string_equal(metrics->address, address->text))
        return true;
    bool first = !supervisor_plan(daemon->supervisor);
    return (reserve(metrics, address, error) && (!first || serve_at(metrics, address, error))) ||
           error_prefix(error, "cannot serve metrics on %s", address->text);
}

void metrics_follow(Daemon *daemon, const Address *address)
{
    Metrics *metrics = daemon->metrics;
    if (!metrics)
        return;
    Error error;
    if (!string_equal(metrics->address, address->text)) {
        stop_serving(metrics);
        if (address->kind != ADDRESS_NONE && !serve_at(metrics, address, &error))
            logs_note(daemon->logs, NULL, -1, "cannot serve metrics on %s: %s", address->text,
                      error.message);
    }
    file_close(&metrics->reserved);
}

void metrics_close(Daemon *daemon)
{
    Metrics *metrics = daemon->metrics;
    if (!metrics)
        return;
    stop_serving(metrics);
    file_close(&metrics->reserved);
    metrics->daemon = NULL;
    if (!metrics->measuring)
        handle_close(&metrics->timer);
}
