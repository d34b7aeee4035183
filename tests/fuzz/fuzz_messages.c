/* The control protocol, and sd_notify messages. */
#include "daemon/notify_message.h"
#include "drover/control/protocol.h"
#include "fuzz.h"

/* A request that was read can be sent again, as one line, and stays the same. */
static void check_request(Sample sample)
{
    Error error;
    ControlRequest request;
    if (!control_read_request(sample.bytes, sample.length, &request, &error)) {
        fuzz_check_refusal(&error, "");
        return;
    }
    REQUIRE(request.index >= -1 && request.number >= -1);
    AUTO_TEXT Text first = {0};
    AUTO_TEXT Text second = {0};
    control_write_request(&first, &request);
    REQUIRE(first.length <= CONTROL_REQUEST_SIZE);
    REQUIRE(strchr(first.bytes, '\n') == first.bytes + first.length - 1);
    REQUIRE(control_read_request(first.bytes, first.length, &request, &error));
    control_write_request(&second, &request);
    REQUIRE(string_equal(first.bytes, second.bytes));
}

static void check_target(const char *target)
{
    Error error;
    ControlRequest request;
    if (!control_parse_target(target, &request, &error)) {
        fuzz_check_refusal(&error, "");
        return;
    }
    const char *rest = string_after(target, request.pool);
    REQUIRE(*request.pool && rest && *rest == (request.index < 0 ? '\0' : ':'));
}

static void check_header(const char *line)
{
    Frame frame, again;
    if (!control_read_header(line, &frame))
        return;
    AUTO_TEXT Text header = {0};
    control_write_header(&header, frame);
    REQUIRE(header.length < FRAME_HEADER_SIZE && control_read_header(header.bytes, &again));
    REQUIRE(again.kind == frame.kind && again.number == frame.number &&
            again.total == frame.total && again.length == frame.length);
}

static void check_notification(Sample sample)
{
    static const char line[] = "\nREADY=1\n";
    AUTO_TEXT Text framed = {0};
    text_add(&framed, "\n");
    text_append(&framed, sample.bytes, sample.length);
    text_add(&framed, "\n");
    bool expected = memmem(framed.bytes, framed.length, line, strlen(line));
    REQUIRE(notify_message_says(sample.bytes, sample.length, "READY=1") == expected);
}

void fuzz_check(Sample sample)
{
    check_request(sample);
    check_target(sample.string);
    check_header(sample.string);
    check_notification(sample);
}
