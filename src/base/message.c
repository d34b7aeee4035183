#include "drover/base/message.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MESSAGE_DESCRIPTORS * sizeof(int))];
} Control;

ssize_t message_send(int socket, struct iovec *parts, size_t part_count,
                     const Descriptors *descriptors)
{
    size_t size = (size_t)descriptors->count * sizeof(int);
    Control control = {.bytes = {0}};
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(size);
    memcpy(CMSG_DATA(&control.header), descriptors->items, size);
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = part_count,
                             .msg_control = &control,
                             .msg_controllen = size ? CMSG_SPACE(size) : 0};
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t message_receive(int socket, void *bytes, size_t size, Descriptors *descriptors)
{
    Control control;
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t length = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = length < 0 ? NULL : CMSG_FIRSTHDR(&message);
    descriptors->count = 0;
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        descriptors->count = (int)((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(descriptors->items, CMSG_DATA(header), (size_t)descriptors->count * sizeof(int));
    }
    return length;
}

void descriptors_close(Descriptors *descriptors)
{
    while (descriptors->count > 0)
        close(descriptors->items[--descriptors->count]);
}
