/* The cgroups that this process is in. `root` is "" but in tests, where it holds proc/ and sys/. */
#pragma once

#include "drover/base/memory.h"
#include "drover/base/quantity.h"

typedef struct {
    const char *mount;  /* "/sys/fs/cgroup" */
    const char *folder; /* "/sys/fs/cgroup/system.slice/drover.service"; starts with `mount` */
    const char *path;   /* "/system.slice/drover.service", as /proc/self/cgroup has it */
} Cgroup;

typedef struct {
    MilliCpus cpus; /* 0: no quota */
    Bytes memory;   /* 0: no limit */
} CgroupLimits;

/* This process's cgroup v2, with its strings in `arena`. False if no mount shows it. */
bool cgroup_find_unified(Arena *arena, const char *root, Cgroup *cgroup);

/* The tightest limits of this process's cgroups and their visible ancestors: v1, v2 or both. */
CgroupLimits cgroup_limits(const char *root);
