/* Shell lines as arguments to execute. */
#pragma once

#include "drover/base/list.h"

/* Whether `exec LINE` means the same as LINE: one command, and not one of the shell's own. */
bool shell_is_simple(const char *line);
/* /bin/sh -c LINE, with `exec` where it is one simple command, so that signals reach it. */
StringList shell_command(Arena *arena, const char *line);
/*
 * The same in one `exec` rather than two, for a line of plain words or one of the shell's own small
 * commands. Empty for any other.
 */
StringList shell_shortcut(Arena *arena, const char *line);
