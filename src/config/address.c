/* Addresses to listen on. */
#include <arpa/inet.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/un.h>

#include "source.h"
#include "types.h"

static const char loopback[] = "127.0.0.1";

static bool refuse_address(const Source *source)
{
    return source_refuse(source,
                         "\"%.80s\" is not an address; write PORT (for loopback), HOST:PORT "
                         "(0.0.0.0 is every interface), [::1]:PORT, unix:PATH, fd://N or "
                         "systemd:NAME",
                         json_text(source->json));
}

/* One spelling for each host, without brackets; NULL if it is none. */
static const char *canonical_host(Arena *arena, char *host)
{
    size_t length = strlen(host);
    if (length > 2 && host[0] == '[' && host[length - 1] == ']') {
        struct in6_addr binary;
        host[length - 1] = '\0';
        return inet_pton(AF_INET6, host + 1, &binary) == 1
                   ? inet_ntop(AF_INET6, &binary, ARENA_NEW(arena, char, INET6_ADDRSTRLEN),
                               INET6_ADDRSTRLEN)
                   : NULL;
    }
    struct in_addr binary;
    if (!host[strspn(host, "0123456789.")])
        return inet_pton(AF_INET, host, &binary) == 1 ? host : NULL;
    if (strpbrk(host, " \t\r\n:/[]*@"))
        return NULL;
    return strcasecmp(host, "localhost") == 0 ? loopback : host;
}

static bool read_tcp(const Source *source, const char *text, Address *address)
{
    const char *colon = strrchr(text, ':'), *host = loopback;
    if (colon)
        host = canonical_host(source->arena,
                              arena_copy_bytes(source->arena, text, (size_t)(colon - text)));
    const char *digits = colon ? colon + 1 : text;
    if (!host || !*digits || digits[strspn(digits, "0123456789")])
        return refuse_address(source);
    int64_t port = 0;
    if (!quantity_parse_integer(digits, 1, UINT16_MAX, &port, source->error))
        return source_refuse(source, "the port %s", source->error->message);
    *address = (Address){.kind = ADDRESS_TCP, .name = host, .number = (int)port};
    address->text =
        arena_format(source->arena, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, (int)port);
    return true;
}

static bool read_unix(const Source *source, const char *text, Address *address)
{
    const size_t longest = sizeof((struct sockaddr_un){0}).sun_path - 1;
    const char *path = source_path(source, text);
    if (!path)
        return false;
    *address = (Address){ADDRESS_UNIX, arena_format(source->arena, "unix:%s", path), path, 0};
    return strlen(path) <= longest ||
           source_refuse(source, "%.200s is longer than the %zu bytes a socket's path may have",
                         path, longest);
}

static bool read_descriptor(const Source *source, const char *text, Address *address)
{
    int64_t number = 0;
    if (!quantity_parse_integer(text, 0, INT_MAX, &number, source->error))
        return refuse_address(source);
    *address = (Address){ADDRESS_DESCRIPTOR, arena_format(source->arena, "fd://%d", (int)number),
                         NULL, (int)number};
    return true;
}

static bool read_systemd(const Source *source, const char *text, Address *address)
{
    *address = (Address){ADDRESS_SYSTEMD, arena_format(source->arena, "systemd:%s", text),
                         arena_copy_string(source->arena, text), 0};
    return true;
}

static bool read_address(const Source *source, void *field)
{
    static const struct {
        const char *prefix;
        bool (*read)(const Source *source, const char *text, Address *address);
    } schemes[] = {
        {"tcp://", read_tcp},   {"unix://", read_unix},     {"unix:", read_unix},
        {"file://", read_unix}, {"fd://", read_descriptor}, {"systemd:", read_systemd},
    };
    const char *text = source_text(source);
    if (!text)
        return false;
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        const char *rest = string_after(text, schemes[i].prefix);
        if (rest)
            return *rest ? schemes[i].read(source, rest, field) : refuse_address(source);
    }
    return read_tcp(source, text, field);
}

const OptionType type_address = {FORM_NUMBER, "ADDRESS", read_address};
