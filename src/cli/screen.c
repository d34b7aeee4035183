#include "screen.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "drover/base/file.h"

/* The alternate screen, without a cursor, and without wrapping while a resize is under way. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[0m\033[?7h\033[?25h\033[?1049l"

enum { USUAL_ROWS = 24 };

static const struct {
    const char *bytes;
    Key key;
} keys[] = {
    {"q", KEY_QUIT},       {"Q", KEY_QUIT},          {"k", KEY_UP},
    {"\033[A", KEY_UP},    {"\033OA", KEY_UP},       {"j", KEY_DOWN},
    {"\033[B", KEY_DOWN},  {"\033OB", KEY_DOWN},     {"b", KEY_PAGE_UP},
    {" ", KEY_PAGE_DOWN},  {"\033[5~", KEY_PAGE_UP}, {"\033[6~", KEY_PAGE_DOWN},
    {"g", KEY_HOME},       {"\033[H", KEY_HOME},     {"\033OH", KEY_HOME},
    {"\033[1~", KEY_HOME}, {"G", KEY_END},           {"\033[F", KEY_END},
    {"\033OF", KEY_END},   {"\033[4~", KEY_END},
};

static struct termios usual;
static bool has_keyboard;
static volatile sig_atomic_t taken;
static sigset_t waiting_mask;
static char typed[256]; /* read, and not yet returned */

static void take(void)
{
    struct termios raw = usual;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    /* In the background this stops drover, until it is brought to the foreground. */
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    taken = true;
    file_write_all(STDOUT_FILENO, ENTER, strlen(ENTER));
}

void screen_close(void)
{
    if (!taken)
        return;
    file_write_all(STDOUT_FILENO, LEAVE, strlen(LEAVE));
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    taken = false;
}

static void handle(int signal, void (*handler)(int))
{
    sigaction(signal,
              &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER},
              NULL);
}

/* These act in the handler, and so also while the daemon or a GPU driver does not answer. */
static void on_ending(int signal)
{
    screen_close();
    if (signal == SIGINT)
        _exit(STATUS_FINE);
    handle(signal, SIG_DFL);
    raise(signal);
}

static void on_suspend(int signal)
{
    int saved = errno;
    screen_close();
    handle(signal, SIG_DFL);
    raise(signal);
    handle(signal, on_suspend);
    take();
    raise(SIGWINCH);
    errno = saved;
}

/* It has done its work by ending the wait. */
static void on_resize(int signal)
{
    (void)signal;
}

void screen_open(void)
{
    has_keyboard = tcgetattr(STDIN_FILENO, &usual) == 0;
    sigset_t resize;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_BLOCK, &resize, &waiting_mask);
    sigdelset(&waiting_mask, SIGWINCH);
    handle(SIGWINCH, on_resize);
    handle(SIGTSTP, on_suspend);
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    for (size_t at = 0; at < COUNT_OF(endings); at++)
        handle(endings[at], on_ending);
    take();
}

int screen_rows(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_row ? size.ws_row : USUAL_ROWS;
}

void screen_show(const View *view)
{
    AUTO_TEXT Text frame = {0};
    const char *line = text_string(&view->text);
    for (int row = 1, rows = screen_rows(); row <= rows; row++) {
        size_t length = strcspn(line, "\n");
        text_format(&frame, "\033[%dH\033[K", row);
        text_append(&frame, line, length);
        line += length + (line[length] == '\n');
    }
    file_write_all(STDOUT_FILENO, frame.bytes, frame.length);
}

static Key next_typed(void)
{
    for (const char *start = typed; *start; start++)
        for (size_t at = 0; at < COUNT_OF(keys); at++) {
            const char *rest = string_after(start, keys[at].bytes);
            if (rest) {
                memmove(typed, rest, strlen(rest) + 1);
                return keys[at].key;
            }
        }
    typed[0] = '\0';
    return KEY_NONE;
}

Key screen_wait(Millis time)
{
    if (typed[0])
        return next_typed();
    struct pollfd keyboard = {.fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN};
    struct timespec span = {.tv_sec = time / 1000, .tv_nsec = time % 1000 * 1000000};
    if (ppoll(&keyboard, 1, &span, &waiting_mask) <= 0)
        return KEY_NONE;
    ssize_t length = read(STDIN_FILENO, typed, sizeof typed - 1);
    if (length <= 0)
        return KEY_QUIT; /* the terminal has gone */
    typed[length] = '\0';
    return next_typed();
}
