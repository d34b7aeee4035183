#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "drover/base/text.h"
#include "drover/machine/cgroup.h"

#define UNIFIED "30 20 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static char root[32];

static int make_root(void **state __attribute__((unused)))
{
    snprintf(root, sizeof root, "/tmp/drover-cgroup-XXXXXX");
    return mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int kind __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
    return remove(path);
}

static int remove_root(void **state __attribute__((unused)))
{
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *content)
{
    AUTO_FREE char *path = memory_format("%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(content, file);
    fclose(file);
}

static void place_process(const char *memberships, const char *mounts)
{
    put("proc/self/cgroup", memberships);
    put("proc/self/mountinfo", mounts);
}

static void assert_limits(MilliCpus cpus, Bytes memory)
{
    CgroupLimits limits = cgroup_limits(root);
    assert_int_equal(limits.cpus, cpus);
    assert_int_equal(limits.memory, memory);
}

TEST(without_cgroups_there_are_no_limits)
{
    AUTO_ARENA Arena *arena = arena_new();
    assert_limits(0, 0);
    assert_false(cgroup_find_unified(arena, root, &(Cgroup){0}));
}

TEST(the_tightest_ancestor_counts)
{
    place_process("0::/job/step/task\n", UNIFIED);
    put("cg/job/step/task/cpu.max", "max 100000\n");
    put("cg/job/step/task/memory.max", "max\n");
    assert_limits(0, 0);
    put("cg/job/step/cpu.max", "400000 100000\n");
    put("cg/job/cpu.max", "125000 50000\n");
    put("cg/job/memory.max", "8000\n");
    assert_limits(2500, 8000);
    put("cg/job/step/memory.high", "6000\n");
    put("memory.max", "1\n");
    assert_limits(2500, 6000);
}

TEST(a_namespace_has_its_limits_at_the_mount)
{
    place_process("0::/\n", UNIFIED);
    put("cg/cpu.max", "50000 100000\n");
    assert_limits(500, 0);
    place_process("0::/../sibling\n", UNIFIED);
    assert_limits(0, 0);
}

TEST(a_container_without_a_namespace_mounts_a_subtree)
{
    place_process("5:cpuset:/x\n4:cpu,cpuacct:/docker/ab/app\n3:memory:/docker/ab\n",
                  "1 0 0:1 / /cg/set rw - cgroup cgroup rw,cpuset\n"
                  "2 0 0:2 /docker/a /cg/other rw - cgroup cgroup rw,cpu,cpuacct\n"
                  "3 0 0:2 /docker/ab /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                  "4 0 0:3 /docker/ab /cg/memory rw - cgroup cgroup rw,memory\n");
    put("cg/other/cpu.cfs_quota_us", "1000\n");
    put("cg/other/cpu.cfs_period_us", "100000\n");
    put("cg/cpu/app/cpu.cfs_quota_us", "-1\n");
    put("cg/cpu/cpu.cfs_quota_us", "150000\n");
    put("cg/cpu/cpu.cfs_period_us", "100000\n");
    put("cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_limits(1500, 0);
    put("cg/memory/memory.stat", "cache 1\nhierarchical_memory_limit 7000\n");
    assert_limits(1500, 7000);
}

TEST(a_hybrid_has_limits_in_both_versions)
{
    place_process("3:memory:/a\n0::/b\n", UNIFIED "4 0 0:3 / /v1 rw - cgroup none rw,memory\n");
    put("v1/a/memory.limit_in_bytes", "5000\n");
    put("cg/b/cpu.max", "300000 100000\n");
    assert_limits(3000, 5000);
}

TEST(odd_names_are_resolved)
{
    AUTO_ARENA Arena *arena = arena_new();
    place_process("0::/a\\x2db/c:d\n",
                  "1 0 0:1 / /my\\040cg rw - cgroup2 none rw\n"
                  "2 1 0:1 /a\\134x2db /my\\040cg rw master:1 shared:2 - cgroup2 none rw\n");
    Cgroup cgroup;
    assert_true(cgroup_find_unified(arena, root, &cgroup));
    assert_string_equal(cgroup.folder + strlen(root), "/my cg/c:d");
    assert_string_equal(cgroup.path, "/a\\x2db/c:d");
}

TEST(garbled_files_give_no_false_limit)
{
    uint64_t seed = 1;
    put("cg/a/cpu.max", "200000 100000\n");
    for (int round = 0; round < 300; round++) {
        char memberships[] = "1:cpu:/a\n0::/a\n", mounts[] = UNIFIED;
        memberships[random_below(&seed, sizeof memberships - 1)] = " :/\n"[random_below(&seed, 5)];
        mounts[random_below(&seed, sizeof mounts - 1)] = " \\-\n"[random_below(&seed, 5)];
        place_process(memberships, mounts);
        MilliCpus cpus = cgroup_limits(root).cpus;
        assert_true(cpus == 0 || cpus == 2000);
    }
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_FOLDER(without_cgroups_there_are_no_limits),
        IN_A_FOLDER(the_tightest_ancestor_counts),
        IN_A_FOLDER(a_namespace_has_its_limits_at_the_mount),
        IN_A_FOLDER(a_container_without_a_namespace_mounts_a_subtree),
        IN_A_FOLDER(a_hybrid_has_limits_in_both_versions),
        IN_A_FOLDER(odd_names_are_resolved),
        IN_A_FOLDER(garbled_files_give_no_false_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
