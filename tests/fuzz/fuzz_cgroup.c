/* The kernel's cgroup files, parted by form feeds in the input; and Slurm's host lists. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "drover/machine/cgroup.h"
#include "fuzz.h"
#include "planner/rendezvous.h"

static const char *const folders[] = {"proc", "proc/self", "c g", "c g/a"};
static const char *const names[] = {
    "proc/self/mountinfo",    "proc/self/cgroup",        "c g/cpu.max",
    "c g/memory.max",         "c g/a/cpu.max",           "c g/a/memory.high",
    "c g/a/cpu.cfs_quota_us", "c g/a/cpu.cfs_period_us", "c g/a/memory.limit_in_bytes",
    "c g/a/memory.stat",
};
static char root[] = "/tmp/drover-fuzz-XXXXXX";
static int files[COUNT_OF(names)];

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_files(void)
{
    nftw(root, remove_entry, COUNT_OF(folders), FTW_DEPTH | FTW_PHYS);
}

static void make_files(Arena *arena)
{
    REQUIRE(mkdtemp(root) && atexit(remove_files) == 0);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        REQUIRE(mkdir(arena_format(arena, "%s/%s", root, folders[i]), 0700) == 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        files[i] = open(arena_format(arena, "%s/%s", root, names[i]), O_WRONLY | O_CREAT, 0600);
}

static void check_cgroups(Sample sample)
{
    if (!files[0])
        make_files(sample.arena);
    char *rest = arena_copy_string(sample.arena, sample.string);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *content = rest ? strsep(&rest, "\f") : "";
        fuzz_fill_file(files[i], content, strlen(content));
    }
    CgroupLimits limits = cgroup_limits(root);
    REQUIRE(limits.cpus >= 0 && limits.memory >= 0);
    REQUIRE(strstr(sample.string, " - cgroup") || (limits.cpus == 0 && limits.memory == 0));
    Cgroup cgroup;
    if (cgroup_find_unified(sample.arena, root, &cgroup)) {
        const char *below = string_after(cgroup.folder, cgroup.mount);
        REQUIRE(string_after(cgroup.mount, root) && below && (*below == '/' || !*below));
    }
}

/* The first host is a list of one, and more hosts after it change nothing. */
static void check_host_list(Sample sample)
{
    const char *host = rendezvous_first_host(sample.arena, sample.string);
    const char *longer = arena_format(sample.arena, "%s,login[1-2]", sample.string);
    REQUIRE(string_equal(rendezvous_first_host(sample.arena, longer), host));
    if (host) {
        REQUIRE(*host && !strpbrk(host, "[], \n"));
        REQUIRE(string_equal(rendezvous_first_host(sample.arena, host), host));
    }
}

void fuzz_check(Sample sample)
{
    check_host_list(sample);
    /* Dots, also as \056 or \456, could lead out of this target's folder. */
    if (!strstr(sample.string, "..") && !strstr(sample.string, "56"))
        check_cgroups(sample);
}
