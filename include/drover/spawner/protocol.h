/*
 * What the daemon, the spawner and keepers say to each other, on SOCK_SEQPACKET sockets. The
 * spawner has one socket to the daemon, as its standard input, and each keeper has its own.
 */
#pragma once

#include <stdint.h>

#include "drover/base/process_end.h"

#define SPAWNER_PROGRAM "drover-spawner"

typedef enum {
    LAUNCH_STDIN,
    LAUNCH_STDOUT,
    LAUNCH_STDERR,
    LAUNCH_LISTENER, /* becomes descriptor 3 */
    LAUNCH_CGROUP,   /* a cgroup.procs file to join */
    LAUNCH_BODY,     /* a file with the request's body, if it is too large for a message */
    LAUNCH_KEEPER,   /* the keeper's socket */
    LAUNCH_DESCRIPTOR_COUNT,
} LaunchDescriptor;

enum { LAUNCH_MESSAGE_SIZE = 64 << 10, LAUNCH_PID_DIGITS = 10 };

typedef struct {
    uint64_t resource, soft, hard;
} LaunchLimit;

/*
 * A request is this header and a body: the limits, the CPU mask and the node mask as longs, the
 * groups as gid_t, and then strings: the directory ("" for none), the arguments, the variables.
 */
typedef struct {
    uint64_t id;
    uint32_t body_size;
    uint32_t descriptors; /* a bit for each LaunchDescriptor that is attached, in that order */
    uint32_t limit_count, cpu_words, node_words, group_count, argument_count, variable_count;
    uint32_t pid_variables; /* so many of the first end in LAUNCH_PID_DIGITS spaces for the pid */
    int32_t memory_policy;  /* MPOL_*, if there is a node mask */
    int32_t umask;          /* or -1 */
    int32_t nice;
    uint32_t uid, gid;
    bool set_nice, set_user;
} LaunchHeader;

/* From the spawner: this launch has no keeper any more, and nothing of its tree is left. */
typedef struct {
    uint64_t id;
    int32_t fork_error; /* errno if it never had one */
} SpawnerReport;

typedef enum { ORDER_SIGNAL, ORDER_STOP, ORDER_KILL } KeeperOrderKind;

typedef struct {
    KeeperOrderKind kind;
    int signal;
} KeeperOrder;

typedef enum { KEEPER_STARTED, KEEPER_ENDED, KEEPER_GONE } KeeperReportKind;

/* KEEPER_ENDED is sent only when the main process leaves others behind. */
typedef struct {
    KeeperReportKind kind;
    int pid, keeper_pid;
    bool policy_refused;
    ProcessEnd end;
} KeeperReport;
