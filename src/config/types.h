/* The types of value that options have, each with the field that it fills. */
#pragma once

#include "options.h"

typedef bool QuantityParser(const char *text, int64_t *value, Error *error);

/* values.c */
extern const OptionType type_switch;  /* bool */
extern const OptionType type_integer; /* int */
extern const OptionType type_choice;  /* an enum */
extern const OptionType type_signal;  /* int */
extern const OptionType type_cpus;    /* MilliCpus */
extern const OptionType type_size;    /* Bytes */
extern const OptionType type_time;    /* Millis */
extern const OptionType type_times;   /* Int64List */
extern const OptionType type_factor;  /* int64_t, in thousandths */
extern const OptionType type_text;    /* const char * */
extern const OptionType type_name;    /* const char * */
extern const OptionType type_names;   /* StringList */
extern const OptionType type_file;    /* const char *, as typed */
extern const OptionType type_path;    /* const char *, absolute */
extern const OptionType type_paths;   /* StringList, absolute */

/* section.c */
extern const OptionType type_section; /* the struct of the option's `members` */

/* resources.c */
extern const OptionType type_gpus;            /* GpuShare */
extern const OptionType type_workers_per_gpu; /* GpuShare */
extern const OptionType type_gpu_ids;         /* IntList */
extern const OptionType type_resources;       /* ResourceList */
extern const OptionType type_reserved_memory; /* Config */
extern const OptionType type_overrides;       /* Config */

/* launch.c */
extern const OptionType type_command;  /* Command */
extern const OptionType type_strategy; /* Strategy */
extern const OptionType type_umask;    /* int */
extern const OptionType type_rlimits;  /* ResourceLimitList */

/* variables.c */
extern const OptionType type_environment;     /* Environment */
extern const OptionType type_inherit;         /* Inherit */
extern const OptionType type_environment_map; /* PoolConfig, whose `workers` is read already */

extern const OptionType type_probe;   /* Probe; probe.c */
extern const OptionType type_address; /* Address; address.c */
