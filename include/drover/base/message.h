/* Datagrams that carry descriptors. Uses nothing but libc, for the spawner's sake. */
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

enum { MESSAGE_DESCRIPTORS = 8 };

typedef struct {
    int items[MESSAGE_DESCRIPTORS];
    int count;
} Descriptors;

/* Never blocks or raises SIGPIPE. Returns as sendmsg does. */
ssize_t message_send(int socket, struct iovec *parts, size_t part_count,
                     const Descriptors *descriptors);
/* Returns as recvmsg does. Descriptors are close-on-exec; some are missing if none were free. */
ssize_t message_receive(int socket, void *bytes, size_t size, Descriptors *descriptors);
void descriptors_close(Descriptors *descriptors);
