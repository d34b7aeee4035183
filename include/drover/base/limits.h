/* The most that drover accepts of each thing a user can grow. docs/limits.md lists them. */
#pragma once

enum {
    LIMIT_POOLS = 256,
    LIMIT_WORKERS = 100000, /* in all pools together */
    LIMIT_NAME_LENGTH = 64,
    LIMIT_CPUS = 8192,
    LIMIT_NODES = 1024,
    LIMIT_GPUS = 1024,
    LIMIT_FILE_SIZE = 16 << 20, /* config, env map, dotenv and machine files */
    LIMIT_JSON_DEPTH = 64,
    LIMIT_VARIABLES = 4096, /* in one env object or dotenv file */
    LIMIT_CLIENTS = 256,
    LIMIT_QUEUED_COMMANDS = 64,
};
