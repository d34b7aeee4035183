#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "logs/log_file.h"

enum { NOBODY = 65534 };

static char *folder;
static LogConfig config;
static Error error;

static int enter_new_folder(void **state __attribute__((unused)))
{
    folder = memory_copy_string("/tmp/drover-log-files-XXXXXX");
    assert_non_null(mkdtemp(folder));
    config = (LogConfig){.directory = folder, .max_size = 10, .keep = 2};
    return chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int type __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
    return remove(path);
}

static int remove_folder(void **state __attribute__((unused)))
{
    AUTO_FREE char *path = folder;
    return nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static bool append(const char *name, const char *lines)
{
    return log_file_append(&config, name, (Span){lines, strlen(lines)}, &error) == strlen(lines);
}

static void assert_file(const char *path, const char *expected)
{
    AUTO_TEXT Text text = {0};
    assert_true(file_read(path, 1 << 20, &text));
    assert_string_equal(text_string(&text), expected);
}

TEST(files_rotate_between_lines)
{
    assert_true(append("a.log", "gone\nalso\none\ntwo\n"));
    assert_true(append("a.log", "longer than a file\nsix\n"));
    assert_file("a.log", "six\n");
    assert_file("a.log.1", "longer than a file\n");
    assert_file("a.log.2", "one\ntwo\n");
    assert_int_equal(access("a.log.3", F_OK), -1);

    assert_true(append("b.log", "10%\r20%\r30%\r"));
    assert_file("b.log.1", "10%\r20%\r");

    config.keep = 0;
    assert_true(append("a.log", "the last\n"));
    assert_file("a.log", "the last\n");
    assert_int_equal(access("a.log.1", F_OK), -1);
    assert_int_equal(access("a.log.2", F_OK), -1);
}

TEST(the_mode_owes_nothing_to_the_umask)
{
    mode_t before = umask(077);
    assert_true(append("a.log", "x\n"));
    umask(before);
    struct stat status;
    assert_int_equal(stat("a.log", &status), 0);
    assert_int_equal(status.st_mode & 07777, 0640);
}

TEST(a_deleted_folder_is_made_anew)
{
    AUTO_FREE char *inner = memory_format("%s/x/y", folder);
    config.directory = inner;
    assert_true(append("a.log", "one\n"));
    assert_int_equal(unlink("x/y/a.log") || rmdir("x/y") || rmdir("x"), 0);
    assert_true(append("a.log", "two\n"));
    assert_file("x/y/a.log", "two\n");
}

TEST(nothing_is_written_through_a_link_or_fifo)
{
    assert_true(append("victim", "mine\n"));
    assert_int_equal(symlink("victim", "soft") || symlink("absent", "dangling") ||
                         link("victim", "hard") || mkfifo("fifo", 0600) || mkfifo("read", 0600),
                     0);
    AUTO_CLOSE int reader = open("read", O_RDONLY | O_NONBLOCK);
    const char *names[] = {"soft", "dangling", "hard", "fifo", "read"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_false(append(names[i], "x\n"));
        assert_contains(error.message, "a link, a special file");
    }
    assert_file("victim", "mine\n");
    assert_int_equal(access("absent", F_OK), -1);
    assert_int_equal(read(reader, (char[1]){0}, 1), 0);
}

TEST(what_another_user_owns_is_refused)
{
    if (geteuid() != 0)
        skip();
    assert_true(append("a.log", "x\n"));
    assert_int_equal(chown("a.log", NOBODY, NOBODY), 0);
    assert_false(append("a.log", "x\n"));

    AUTO_FREE char *below_link = memory_format("%s/link/logs", folder);
    assert_int_equal(symlink(".", "link"), 0);
    assert_true(log_folder_check(below_link, &error));
    assert_int_equal(lchown("link", NOBODY, NOBODY), 0);
    assert_false(log_folder_check(below_link, &error));
    assert_contains(error.message, "another user's symbolic link");
}

TEST(a_write_that_fails_leaves_no_torn_line)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){6, before.rlim_max});
    size_t written = log_file_append(&config, "a.log", (Span){"one\ntwo\n", 8}, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(written, 4);
    assert_contains(error.message, "File too large");
    assert_true(append("a.log", "six\n"));
    assert_file("a.log", "one\nsix\n");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(files_rotate_between_lines),
        IN_FOLDER(the_mode_owes_nothing_to_the_umask),
        IN_FOLDER(a_deleted_folder_is_made_anew),
        IN_FOLDER(nothing_is_written_through_a_link_or_fifo),
        IN_FOLDER(what_another_user_owns_is_refused),
        IN_FOLDER(a_write_that_fails_leaves_no_torn_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
