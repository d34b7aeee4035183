/* The files under log_dir. These calls wait for the disk. */
#pragma once

#include "drover/config/config.h"
#include "lines.h"

/* Creates the folder if need be, and checks that files can be made in it. */
bool log_folder_check(const char *directory, Error *error);

/*
 * Appends lines to a file in the configured folder, rotating it as it fills. Returns how many bytes
 * are there; if not all, `error` says why. Nothing stays open, so a file or folder that was deleted
 * or moved is made anew.
 */
size_t log_file_append(const LogConfig *config, const char *name, Span lines, Error *error);
