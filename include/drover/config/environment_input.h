/* Environments that arrive as text. Both fail with STATUS_USAGE and name `origin` and the line. */
#pragma once

#include "drover/config/config.h"

/* Every variable is marked secret. */
bool dotenv_parse(Arena *arena, const char *text, size_t length, const char *origin,
                  Environment *environment, Error *error);

/* A worker env map: an array, or an object keyed by index from 0 without gaps. */
bool environment_map_parse(Arena *arena, const char *text, size_t length, const char *origin,
                           EnvironmentMap *map, Error *error);
