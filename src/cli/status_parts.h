/* What `status` and `top` say in the same way. */
#pragma once

#include "snapshot.h"
#include "table.h"

/* Workers of one pool that are in one state for one cause. */
typedef struct {
    LIST(Entry *) entries;
} Group;

typedef LIST(Group) GroupList;

/* In the order of their first workers. They live in the snapshot's arena. */
GroupList status_groups(const Snapshot *snapshot);
/* "api:0-3,7". */
const char *group_label(Arena *arena, const Group *group);
/* What there is to know besides its state, such as why it last ended; or NULL. */
const char *group_note(Arena *arena, const Group *group);

/* Its state, or "stuck" or "leaving". */
const char *entry_state(const Entry *entry);
Style entry_style(const Entry *entry);
/* Whether there is nothing to know about it besides its state. */
bool entry_is_calm(const Entry *entry);
/* Begins its row with the cells WORKER, STATE, JOB, PID, UPTIME and RESTARTS. */
void entry_begin_row(Table *table, const Entry *entry);

/* A time span in whole seconds; "" if it is UNKNOWN. */
Label status_span(Millis time);
/* "120M/4G", either of which may be "-"; "" if neither is known. */
const char *status_memory(Arena *arena, Bytes used, Bytes share);

/* The line of health, and where they apply one for a batch and one for dropped logs. */
void status_draw_health(View *view, const Snapshot *snapshot);
