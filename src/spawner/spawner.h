/*
 * The spawner and its keepers are one static program without a heap: every page that a keeper
 * writes to is paid for once per worker.
 */
#pragma once

#include "drover/base/children.h"
#include "drover/base/message.h"
#include "drover/spawner/protocol.h"

/* In the spawner and in keepers alike. */
enum { DAEMON_SOCKET = 0, NULL_DEVICE = 1, CHILD_SIGNALS = 3 };

/* Zeroed pages that cost nothing until they are written. */
void *pages_map(size_t size);

/*
 * Waits until a child has changed state or `socket` (or -1) can be read; true for the latter.
 * `briefly` is for CHILDREN_RETRY_PAUSE at most.
 */
bool children_wait(int socket, bool briefly);
/* Outlasts a want of memory: the daemon would wait for a lost report for ever. */
void daemon_send(const void *report, size_t size);

/* Starts the process that the order describes. On failure the report's `end` says where and why. */
KeeperReport launch(const LaunchOrder *order, char *body, const Descriptors *attached);

/* Serves DAEMON_SOCKET until it closes and the tree is gone. */
_Noreturn void keeper_main(void);
