/* The least that a supervisor can do: `floor COUNT PROGRAM` keeps that many running. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void start(char **command)
{
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
    if (vfork() == 0) {
        execv(command[0], command);
        _exit(127);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--)
        start(argv + 2);
    while (wait(NULL) > 0)
        start(argv + 2);
    return 0;
}
