/* The text of `status`. Both views measure the workers that they show one by one. */
#pragma once

#include "snapshot.h"
#include "view.h"

/* With more workers than this, the table may fold. */
enum { STATUS_UNFOLDED = 40 };

/* Health, the table, and notes on trouble. With `fold`, many workers that are alike share a row. */
void status_view_draw(View *view, const Snapshot *snapshot, bool fold);

/* All that a detailed report says of one worker. */
void worker_view_draw(View *view, const Snapshot *snapshot, Entry *entry);
