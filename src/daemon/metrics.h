/* The parts behind `metrics`: the HTTP server, and the page that it serves. */
#pragma once

#include "drover/process/usage.h"
#include "state.h"

/* metrics_http.c */
typedef struct Endpoint Endpoint;

typedef struct {
    void *context;
    bool (*is_healthy)(void *context);
    /* A scraper has begun to wait for endpoint_answer. */
    void (*on_scrape)(void *context);
} EndpointOwner;

/* Loads libmicrohttpd, the first time. False with the cause and fix. */
bool endpoint_load_library(Error *error);
/* Serves on a listening socket, which it takes over. NULL if descriptors have run out. */
Endpoint *endpoint_open(uv_loop_t *loop, int socket, EndpointOwner owner);
/* Gives the page to every scraper that waits, and takes it over. */
void endpoint_answer(Endpoint *endpoint, Text page);
void endpoint_close(Endpoint *endpoint); /* accepts NULL */

/* metrics_page.c */
/* In Prometheus's text format, with the use that the runs' `metered` holds. */
void metrics_write_page(Text *out, const Daemon *daemon);
