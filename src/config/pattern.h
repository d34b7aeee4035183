/* The regular expression of a `log:` probe. */
#pragma once

#include "source.h"

/* Checks the probe's argument, and rewrites it as a POSIX extended regular expression. */
bool pattern_read(const Source *source, Probe *probe);
