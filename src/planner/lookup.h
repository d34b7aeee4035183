/* What a config names on this machine: users, directories and files. All fail with STATUS_USAGE. */
#pragma once

#include "drover/schedule/plan.h"

/* `user` is a name or a uid. NULL if there is none such. */
const Identity *lookup_user(Arena *arena, const char *user, Error *error);
/* For a user that only a described machine knows. */
const Identity *lookup_foreign_user(Arena *arena, const char *user);
/* Whether this process can start others as that user. */
bool lookup_may_become(const Identity *identity, Error *error);

bool lookup_directory(const char *path, Error *error);
/* Refuses what might never end, such as a FIFO. */
bool lookup_env_file(Arena *arena, const char *path, Environment *variables, Error *error);
