/* The most that drover accepts of each thing a user can grow. docs/limits.md lists them. */
#pragma once

enum {
    LIMIT_POOLS = 256,
    LIMIT_WORKERS = 100000, /* in all pools together */
    LIMIT_PLAN_SIZE = 256 << 20,
    LIMIT_NAME_LENGTH = 64,
    LIMIT_CPUS = 8192,
    LIMIT_NODES = 1024,
    LIMIT_GPUS = 1024,
    LIMIT_FILE_SIZE = 16 << 20, /* config, env map, dotenv and machine files */
    LIMIT_JSON_DEPTH = 64,
    LIMIT_JSON_VALUES = 1000000,
    LIMIT_VALUE_LENGTH = 128 << 10, /* the kernel takes no longer argument or variable */
    LIMIT_VARIABLE_NAME_LENGTH = 256,
    LIMIT_VARIABLES = 4096,  /* in one env object or dotenv file */
    LIMIT_LIST_ITEMS = 4096, /* in one list of the config, and in `overrides` */
    LIMIT_RESOURCES = 256,   /* named ones, in one `resources` */
    LIMIT_WORKERS_PER_GPU = 10000,
    LIMIT_PATTERN_LENGTH = 1024,
    LIMIT_PATTERN_TIME = 250,   /* milliseconds of CPU to compile one */
    LIMIT_XML_TIME = 5000,      /* and to read a machine's XML */
    LIMIT_JOB_LINE = 100 << 10, /* the kernel takes an argument of up to 128K */
    LIMIT_JOB_LINES = 10000000,
    LIMIT_JOB_LIST_SIZE = 512 << 20,
    LIMIT_JOURNAL_SIZE = 1 << 30,
    LIMIT_CLIENTS = 256,
    LIMIT_SCRAPERS = 64, /* connections to `metrics` */
    LIMIT_QUEUED_COMMANDS = 64,
    LIMIT_LOG_LINE = 64 << 10,    /* a longer line is passed on in pieces */
    LIMIT_LOG_BACKLOG = 64 << 20, /* bytes behind one stalled sink */
    LIMIT_LOG_HISTORY = 16 << 20, /* bytes remembered for `drover logs` */
    LIMIT_LOG_HISTORY_PER_WORKER = 256 << 10,
    LIMIT_LOG_RECENT_LINES = 100000,
};
