/*
 * The benchmark's worker. It reports its pid and the monotonic time to the FIFO $BENCH_FIFO, writes
 * $BENCH_BYTES to stdout in lines of $BENCH_LINE and reports again if that is set, and sleeps. With
 * $BENCH_READY it tells s6 that it is ready.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char block[1 << 20];

static void report(const char *path)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t record[] = {getpid(), now.tv_sec * 1000000000 + now.tv_nsec};
    int fifo = open(path, O_WRONLY);
    if (write(fifo, record, sizeof record) != sizeof record)
        exit(1);
    close(fifo);
}

static void flood(long long bytes, size_t line)
{
    size_t size = line > 65536 ? line : 65536 / line * line;
    memset(block, 'x', size);
    for (size_t end = line; end <= size; end += line)
        block[end - 1] = '\n';
    for (; bytes > 0; bytes -= (long long)size)
        if (write(STDOUT_FILENO, block, size) < 0)
            exit(1);
}

int main(void)
{
    const char *fifo = getenv("BENCH_FIFO"), *bytes = getenv("BENCH_BYTES"),
               *line = getenv("BENCH_LINE");
    if (!fifo)
        return 2;
    report(fifo);
    if (getenv("BENCH_READY"))
        (void)!write(3, "\n", 1);
    if (bytes && line) {
        flood(strtoll(bytes, NULL, 10), strtoul(line, NULL, 10));
        report(fifo);
    }
    pause();
    return 0;
}
