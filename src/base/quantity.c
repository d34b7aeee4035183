#include "drover/base/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "drover/base/memory.h"

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

/* Far above real use, and low enough that sums over every worker fit in 64 bits. */
#define MOST_CPUS INT64_C(1000000)
#define MOST_BYTES (INT64_C(1) << 56)
#define MOST_TIME (INT64_C(3650) * DAY)

typedef struct {
    const char *name;
    int64_t scale;
} Unit;

static const char size_letters[] = "BKMGTP";
static const Unit time_units[] = {
    {"d", DAY}, {"h", HOUR},     {"m", MINUTE},   {"s", SECOND},
    {"ms", 1},  {"min", MINUTE}, {"sec", SECOND},
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* Steps over an unsigned decimal number and the spaces round it. */
static bool scan_number(const char **text, long double *number)
{
    const char *start = skip_spaces(*text);
    char *end = NULL;
    *number = strtold(start, &end);
    *text = skip_spaces(end);
    /* strtold also knows signs, hexadecimal, "inf" and "nan". */
    return end > start && !strchr("+-", *start) &&
           strspn(start, "0123456789.eE+-") >= (size_t)(end - start);
}

/* Steps over a word, which may be empty, and the spaces after it. */
static Label scan_unit(const char **text)
{
    Label unit = {""};
    for (size_t i = 0; i < sizeof unit.text - 1 && isalpha((unsigned char)**text); i++)
        unit.text[i] = *(*text)++;
    *text = skip_spaces(*text);
    return unit;
}

static bool refuse(const char *text, const char *wanted, Error *error)
{
    return error_set(error, STATUS_USAGE, "\"%.60s\" is not %s", text, wanted);
}

static bool round_within(const char *text, long double exact, int64_t most, int64_t *value,
                         Error *error)
{
    if (exact > (long double)most)
        return error_set(error, STATUS_USAGE, "\"%.60s\" is too large", text);
    if (exact > 0 && exact < 0.5L)
        return error_set(error, STATUS_USAGE, "\"%.60s\" is too small to tell from 0", text);
    *value = llroundl(exact);
    return true;
}

bool quantity_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value,
                            Error *error)
{
    const char *at = skip_spaces(text);
    int sign = *at == '-' ? -1 : 1;
    at += *at == '-' || *at == '+';
    long double number = 0;
    if (!scan_number(&at, &number) || *at || number != floorl(number) ||
        sign * number < (long double)least || sign * number > (long double)most)
        return error_set(error, STATUS_USAGE,
                         "\"%.60s\" is not a whole number from %" PRId64 " to %" PRId64, text,
                         least, most);
    *value = (int64_t)(sign * number);
    return true;
}

bool quantity_parse_decimal(const char *text, int64_t scale, int64_t most, int64_t *value,
                            Error *error)
{
    const char *at = text;
    long double number = 0;
    if (!scan_number(&at, &number) || *at || number > (long double)most)
        return error_set(error, STATUS_USAGE, "\"%.60s\" is not a number from 0 to %" PRId64, text,
                         most);
    return round_within(text, number * (long double)scale, most * scale, value, error);
}

bool quantity_parse_cpus(const char *text, MilliCpus *cpus, Error *error)
{
    const char *at = text;
    long double number = 0;
    bool numeric = scan_number(&at, &number);
    Label unit = scan_unit(&at);
    if (!numeric || *at || (*unit.text && strcmp(unit.text, "m") != 0))
        return refuse(text, "a number of CPUs; write 2, 0.5 or 500m", error);
    return round_within(text, *unit.text ? number : number * CPU_WHOLE, MOST_CPUS * CPU_WHOLE, cpus,
                        error);
}

/* The bytes in one B, K, Ki, KB, KiB and so on, in any case; 0 for any other word. */
static Bytes size_scale(const char *unit)
{
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    const char *letter = strchr(size_letters + 1, toupper((unsigned char)*unit++));
    unit += toupper((unsigned char)*unit) == 'I';
    unit += toupper((unsigned char)*unit) == 'B';
    return letter && !*unit ? INT64_C(1) << (10 * (letter - size_letters)) : 0;
}

bool quantity_parse_size(const char *text, Bytes *size, Error *error)
{
    const char *at = text;
    long double number = 0;
    bool numeric = scan_number(&at, &number);
    Label unit = scan_unit(&at);
    Bytes scale = size_scale(unit.text);
    if (!numeric || *at || scale == 0)
        return refuse(text, "a size; write 512M, 4G or a number of bytes", error);
    if (!*unit.text && number > 0 && number < MEBIBYTE)
        return error_set(error, STATUS_USAGE,
                         "%Lg has no unit, so it would be bytes; write %LgM or %LgG", number,
                         number, number);
    return round_within(text, number * (long double)scale, MOST_BYTES, size, error);
}

static Millis time_scale(const char *unit)
{
    for (size_t i = 0; i < COUNT_OF(time_units); i++)
        if (strcasecmp(unit, time_units[i].name) == 0)
            return time_units[i].scale;
    return 0;
}

bool quantity_parse_time(const char *text, Millis *time, Error *error)
{
    long double total = 0;
    const char *at = text;
    do {
        bool first = at == text;
        long double number = 0;
        bool numeric = scan_number(&at, &number);
        Millis scale = first && !*at ? SECOND : time_scale(scan_unit(&at).text);
        if (!numeric || scale == 0)
            return refuse(text, "a time; write 500ms, 30s, 10m, 1h30m or seconds", error);
        total += number * (long double)scale;
    } while (*at);
    return round_within(text, total, MOST_TIME, time, error);
}

bool quantity_parse_signal(const char *text, int *signal, Error *error)
{
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (int number = 1; number <= SIGRTMAX; number++) {
        Label digits;
        snprintf(digits.text, sizeof digits.text, "%d", number);
        if (strcasecmp(name, quantity_signal(number).text) == 0 || !strcmp(text, digits.text)) {
            *signal = number;
            return true;
        }
    }
    return refuse(text, "a signal; write a name such as TERM or USR1, or its number", error);
}

/* Without zeros at the end of the fraction. */
static Label decimal_label(double number, int places, const char *unit)
{
    Label label;
    int length = snprintf(label.text, sizeof label.text, "%.*f", places, number);
    while (label.text[length - 1] == '0')
        length--;
    length -= label.text[length - 1] == '.';
    snprintf(label.text + length, sizeof label.text - (size_t)length, "%s", unit);
    return label;
}

Label quantity_cpus(MilliCpus cpus)
{
    return decimal_label((double)cpus / CPU_WHOLE, 3, "");
}

Label quantity_gpus(GpuShare share)
{
    return decimal_label((double)share / GPU_WHOLE, 4, "");
}

Label quantity_size(Bytes size)
{
    double number = (double)size;
    const char *letter = size_letters;
    for (; fabs(number) >= 1023.95 && letter[1]; letter++)
        number /= 1024;
    return decimal_label(number, 1, (char[]){*letter, '\0'});
}

Label quantity_time(Millis time)
{
    if (time < MINUTE)
        return time > 0 && time < SECOND ? decimal_label((double)time, 1, "ms")
                                         : decimal_label((double)time / SECOND, 1, "s");
    const Unit *unit = time_units;
    while (time < unit->scale)
        unit++;
    Label label;
    int64_t rest = time % unit->scale / unit[1].scale;
    int length =
        snprintf(label.text, sizeof label.text, "%" PRId64 "%s", time / unit->scale, unit->name);
    if (rest > 0)
        snprintf(label.text + length, sizeof label.text - (size_t)length, "%" PRId64 "%s", rest,
                 unit[1].name);
    return label;
}

Label quantity_signal(int signal)
{
    Label label;
    const char *name = sigabbrev_np(signal);
    if (name)
        snprintf(label.text, sizeof label.text, "%s", name);
    else if (signal >= SIGRTMIN && signal <= SIGRTMAX)
        snprintf(label.text, sizeof label.text, "RTMIN+%d", signal - SIGRTMIN);
    else
        snprintf(label.text, sizeof label.text, "%d", signal);
    return label;
}
