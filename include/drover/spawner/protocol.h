/*
 * What the daemon, the spawner and keepers say to each other, on SOCK_SEQPACKET sockets. The daemon
 * sends the spawner a socket and a number; the spawner forks a keeper for that socket; and the
 * keeper takes its orders there until the socket closes.
 */
#pragma once

#include <stdint.h>

#include "drover/base/process_end.h"

#define SPAWNER_PROGRAM "drover-spawner"

typedef uint64_t KeeperId;

/* From the spawner: this keeper died or was never forked, and nothing of its tree is left. */
typedef struct {
    KeeperId id;
    int64_t fork_error; /* errno, or 0 */
} SpawnerReport;

typedef enum {
    LAUNCH_STDIN,
    LAUNCH_STDOUT,
    LAUNCH_STDERR,
    LAUNCH_LISTENER, /* becomes descriptor 3 */
    LAUNCH_CGROUP,   /* a cgroup.procs file to join */
    LAUNCH_BODY,     /* a file with the order's body, if that is too large for a message */
    LAUNCH_DESCRIPTOR_COUNT,
} LaunchDescriptor;

enum { LAUNCH_INLINE_BODY = 60 << 10, LAUNCH_PID_DIGITS = 10 };

typedef struct {
    uint64_t resource, soft, hard;
} LaunchLimit;

typedef enum { ORDER_LAUNCH, ORDER_SIGNAL, ORDER_STOP, ORDER_KILL } OrderKind;

typedef struct {
    OrderKind kind;
    int signal;
} Order;

/*
 * For a keeper without a tree. The body follows: room for the two NULL-ended arrays of pointers,
 * the limits, the CPU mask and the node mask as longs, the groups as gid_t, and then strings: the
 * directory ("" for none), the arguments and the variables.
 */
typedef struct {
    Order order;
    uint64_t body_size;
    uint32_t descriptors; /* a bit for each LaunchDescriptor that is attached, in that order */
    uint32_t argument_count, variable_count, limit_count, cpu_words, node_words, group_count;
    uint32_t pid_variables; /* so many of the first end in LAUNCH_PID_DIGITS spaces for the pid */
    int32_t memory_policy;  /* MPOL_*, if there is a node mask */
    int32_t umask;          /* or -1 */
    int32_t nice;
    uint32_t uid, gid;
    bool set_nice, set_user;
} LaunchOrder;

typedef enum { KEEPER_STARTED, KEEPER_ENDED, KEEPER_GONE } KeeperReportKind;

/* KEEPER_ENDED is sent only when the main process leaves others behind. */
typedef struct {
    KeeperReportKind kind;
    int pid, keeper_pid;
    bool policy_refused;
    ProcessEnd end;
} KeeperReport;
