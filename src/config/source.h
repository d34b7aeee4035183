/* A value together with where the user wrote it, so that any refusal can name the place. */
#pragma once

#include "drover/base/json.h"
#include "options.h"

struct Source {
    const cJSON *json; /* NULL for a member that is absent */
    const Source *parent;
    const Option *option; /* the nearest one that this value is, or is inside */
    const char *origin;   /* the file; NULL for flags */
    const char *folder;   /* what relative paths start from; NULL for the working directory */
    Arena *arena;
    Error *error;
};

/* Declares `item` as each member or item in turn. */
#define SOURCE_EACH(item, source)                                              \
    for (Source item = source_child(source, (source)->json->child); item.json; \
         item.json = item.json->next)

Source source_child(const Source *parent, const cJSON *json);
/* The member of an object that an option describes. A null counts as absent. */
Source source_member(const Source *parent, const Option *option);

/* "FILE:LINE: pools.api.cpus", or "--cpus". */
const char *source_place(const Source *source);
/* Both return false. The first puts the place before an error that is already set. */
bool source_blame(const Source *source);
bool source_refuse(const Source *source, const char *format, ...) PRINTF_LIKE(2);
/* Says that `text` is none of the option's choices, and lists them. */
bool source_refuse_choice(const Source *source, const char *text);

/* These return false or NULL after refusing a value of another kind. */
bool source_is_object(const Source *source);
/* Refuses a value whose text is too long to hand to a process. */
bool source_check_length(const Source *source);
/* One value that is not blank, as text that lasts as long as the JSON. */
const char *source_text(const Source *source);
/* The items of an array, or one value, each split at any of `separators`; copied to the arena. */
bool source_items(const Source *source, const char *separators, StringList *items);
/* `path` made absolute, in the arena. Links are not followed. */
const char *source_path(const Source *source, const char *path);
/* Refuses what cannot name a pool, an instance or a resource. */
bool source_check_name(const Source *source, const char *name);
