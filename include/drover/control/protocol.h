/*
 * The control protocol. A client sends one request, a line of JSON. The daemon sends frames, each a
 * header line and its bytes; the last is FRAME_EXIT.
 */
#pragma once

#include "drover/base/limits.h"
#include "drover/base/text.h"

enum { CONTROL_REQUEST_SIZE = 4096, FRAME_HEADER_SIZE = 64 };

typedef struct {
    char command[16];
    char pool[LIMIT_NAME_LENGTH + 1]; /* "": all */
    int index;                        /* -1: the whole pool */
    int number;                       /* a signal, a count of workers (-1: auto), or of lines */
    bool no_wait, follow, json;
    bool detail;   /* status: with each worker's environment and last stderr */
    bool progress; /* FRAME_PROGRESS is welcome */
} ControlRequest;

/* POOL or POOL:INDEX, into the request. False with STATUS_USAGE. */
bool control_parse_target(const char *target, ControlRequest *request, Error *error);

void control_write_request(Text *out, const ControlRequest *request);
/* False with STATUS_USAGE. */
bool control_read_request(const char *line, size_t length, ControlRequest *request, Error *error);

typedef enum {
    FRAME_DATA = 'D',     /* a part of the report */
    FRAME_PROGRESS = 'P', /* `number` steps of `total` are done, and what happens now */
    FRAME_EXIT = 'X',     /* `number` is the exit status; a message for the user */
} FrameKind;

typedef struct {
    FrameKind kind;
    int number, total;
    size_t length;
} Frame;

void control_write_header(Text *out, Frame frame);
bool control_read_header(const char *line, Frame *frame);
