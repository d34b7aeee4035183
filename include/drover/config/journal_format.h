/* The text of a batch's journal: a line that names the version, then a line for each job. */
#pragma once

#include "drover/base/text.h"

#define JOURNAL_HEADER "drover journal 1\n"

typedef void JournalVisitor(void *context, const char *text, size_t length, int occurrence);

/*
 * Visits each whole record, and sets `sound` to the length up to which the text can be kept. Fails
 * with STATUS_USAGE if it is no journal, or one of a later version.
 */
bool journal_parse(const char *text, size_t length, JournalVisitor *visit, void *context,
                   size_t *sound, Error *error);

void journal_write_record(Text *out, const char *text, int occurrence);
