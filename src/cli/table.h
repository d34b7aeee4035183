/* Tables that fit the width of a view, and fold runs of rows that say the same. */
#pragma once

#include "view.h"

/* To fit a table, columns are first cut, the widest first, and then dropped. */
typedef struct {
    const char *title; /* NULL in all columns: no heading */
    bool right;        /* aligned to the right */
    int least;         /* it may be cut to this width; 0: never */
    int expendable;    /* dropped when room is short, the highest first; 0: never */
    bool optional;     /* left out when no row has anything in it */
} Column;

typedef struct Table Table;

#define AUTO_TABLE __attribute__((cleanup(table_free_at)))

/* `columns` must outlive the table. */
Table *table_new(const Column *columns, int count);
void table_free_at(Table **table);

/* Begins a row that is never folded. Cells that it is not given are empty. */
void table_row(Table *table);
/*
 * Begins a row whose first cell is "POOL:INDEX". Rows with consecutive indices, and the same in
 * all other cells, fold into one: "POOL:FIRST-LAST". `pool` must outlive the table.
 */
void table_worker_row(Table *table, const char *pool, int index);

/* The next cell of the row. Its text is cleaned. Under a heading, an empty cell shows "-". */
void table_cell(Table *table, Style style, const char *format, ...) PRINTF_LIKE(3);
/*
 * A cell of ascending numbers, shown as ranges; they must outlive the table. If the table would
 * be long, rows fold although these cells differ, and show all their numbers: "in 8000-8499".
 */
void table_numbers(Table *table, IntList numbers);
void table_number(Table *table, int number);
void table_skip(Table *table); /* an empty cell */

void table_draw(Table *table, View *view);
