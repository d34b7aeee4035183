/* CPUs, sizes, times and signals as users write them, held as integers. */
#pragma once

#include <stdint.h>

#include "drover/base/error.h"

typedef int64_t Millis;    /* a time span, or a point on the monotonic clock */
typedef int64_t MilliCpus; /* thousandths of a logical CPU */
typedef int64_t Bytes;
typedef int64_t GpuShare; /* GPU_WHOLE is one card */

#define CPU_WHOLE INT64_C(1000)
#define MEBIBYTE (INT64_C(1) << 20)
/* Divisible by 1 to 16 and by 10,000, and so large that floor(GPU_WHOLE / N) fits just N times. */
#define GPU_WHOLE INT64_C(720720000)

/* These fail with STATUS_USAGE and the cause and fix; the caller prefixes the place. */
bool quantity_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value,
                            Error *error);
/* A number from 0 to `most`, times `scale` and rounded. Only 0 itself may come out as 0. */
bool quantity_parse_decimal(const char *text, int64_t scale, int64_t most, int64_t *value,
                            Error *error);
/* These three accept 0. */
bool quantity_parse_cpus(const char *text, MilliCpus *cpus, Error *error);
bool quantity_parse_size(const char *text, Bytes *size, Error *error);
bool quantity_parse_time(const char *text, Millis *time, Error *error);
bool quantity_parse_signal(const char *text, int *signal, Error *error); /* TERM, SIGTERM, 15 */

/* Returned by value, for use as `quantity_size(n).text` within one expression. */
typedef struct {
    char text[32];
} Label;

Label quantity_cpus(MilliCpus cpus); /* "2.5" */
Label quantity_size(Bytes size);     /* "512M", "1.5G" */
Label quantity_time(Millis time);    /* "500ms", "1.5s", "10m", "2h5m", "3d4h" */
Label quantity_gpus(GpuShare share); /* "2", "0.25" */
Label quantity_signal(int signal);   /* "TERM" */
