#include "table.h"

#include <string.h>
#include <sys/param.h>

#include "display.h"

enum { GAP = 2, LONG_TABLE = 24, DROPPED = -1 };

typedef struct {
    const char *text; /* clean; NULL while it is empty or holds numbers */
    IntList numbers;
    Style style;
    bool gathered; /* each of the row's workers has only some of the numbers */
} Cell;

typedef struct {
    Cell *cells;
    const char *pool; /* NULL if it never folds */
    int first, last;
} Row;

typedef LIST(Row) RowList;

struct Table {
    Arena *arena;
    const Column *columns;
    int column_count, next_cell;
    RowList rows;
    Text raw, clean; /* scratch for table_cell */
};

Table *table_new(const Column *columns, int count)
{
    Table *table = NEW(Table);
    *table = (Table){.arena = arena_new(), .columns = columns, .column_count = count};
    return table;
}

void table_free_at(Table **table)
{
    arena_release((*table)->arena);
    text_free(&(*table)->raw);
    text_free(&(*table)->clean);
    free(*table);
}

static Cell *new_cells(const Table *table)
{
    return ARENA_NEW(table->arena, Cell, (size_t)table->column_count);
}

void table_row(Table *table)
{
    LIST_PUSH(table->arena, &table->rows, (Row){.cells = new_cells(table)});
    table->next_cell = 0;
}

void table_worker_row(Table *table, const char *pool, int index)
{
    LIST_PUSH(table->arena, &table->rows, (Row){new_cells(table), pool, index, index});
    table->next_cell = 1;
}

static void add_cell(Table *table, Cell cell)
{
    if (table->next_cell < table->column_count)
        table->rows.items[table->rows.count - 1].cells[table->next_cell++] = cell;
}

void table_cell(Table *table, Style style, const char *format, ...)
{
    text_truncate(&table->raw, 0);
    text_truncate(&table->clean, 0);
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&table->raw, format, arguments);
    va_end(arguments);
    display_clean(&table->clean, table->raw.bytes, table->raw.length);
    Cell cell = {.style = style};
    if (table->clean.length > 0)
        cell.text = arena_copy_bytes(table->arena, table->clean.bytes, table->clean.length);
    add_cell(table, cell);
}

void table_numbers(Table *table, IntList numbers)
{
    add_cell(table, (Cell){.numbers = numbers});
}

void table_number(Table *table, int number)
{
    int *kept = ARENA_NEW(table->arena, int, 1);
    *kept = number;
    table_numbers(table, (IntList){.items = kept, .count = 1});
}

void table_skip(Table *table)
{
    add_cell(table, (Cell){0});
}

static bool row_continues(const Table *table, const Row *row, const Row *next, bool loosely)
{
    if (!row->pool || !string_equal(row->pool, next->pool) || row->last + 1 != next->first)
        return false;
    for (int column = 1; column < table->column_count; column++) {
        const Cell *upper = &row->cells[column], *lower = &next->cells[column];
        bool same_numbers = loosely ? !upper->numbers.count == !lower->numbers.count
                                    : int_list_equal(upper->numbers, lower->numbers);
        if (!same_numbers || upper->style != lower->style ||
            !string_equal(upper->text, lower->text))
            return false;
    }
    return true;
}

/* Puts the numbers in one column of `count` rows into the first row's cell. */
static void gather_numbers(Arena *arena, const Row *rows, int count, int column)
{
    Cell *cell = &rows->cells[column];
    IntList all = {0};
    for (const Row *row = rows; row < rows + count; row++) {
        IntList numbers = row->cells[column].numbers;
        if (row > rows && int_list_equal(numbers, row[-1].cells[column].numbers))
            continue;
        cell->gathered = row > rows;
        LIST_EACH(number, numbers)
            LIST_PUSH(arena, &all, *number);
    }
    int_list_sort_unique(&all);
    cell->numbers = all;
}

static RowList fold_rows(const Table *table, RowList rows, bool loosely)
{
    RowList folded = {0};
    for (int first = 0, end = 1; first < rows.count; first = end++) {
        while (end < rows.count &&
               row_continues(table, &rows.items[end - 1], &rows.items[end], loosely))
            end++;
        Row row = rows.items[first];
        row.last = rows.items[end - 1].last;
        for (int column = 1; loosely && column < table->column_count; column++)
            gather_numbers(table->arena, &rows.items[first], end - first, column);
        LIST_PUSH(table->arena, &folded, row);
    }
    return folded;
}

/* Gives a text to the cells that hold a label or numbers. */
static void spell_row(const Table *table, const Row *row)
{
    if (row->pool) {
        AUTO_TEXT Text label = {0};
        display_clean(&label, row->pool, strlen(row->pool));
        text_format(&label, ":%d", row->first);
        if (row->last > row->first)
            text_format(&label, "-%d", row->last);
        row->cells[0].text = arena_copy_string(table->arena, label.bytes);
    }
    for (Cell *cell = row->cells; cell < row->cells + table->column_count; cell++) {
        AUTO_TEXT Text ranges = {0};
        text_add_ranges(&ranges, cell->numbers);
        if (ranges.length > 0)
            cell->text =
                arena_format(table->arena, "%s%s", cell->gathered ? "in " : "", ranges.bytes);
    }
}

static int natural_width(const Table *table, RowList rows, int column)
{
    int width = 0;
    LIST_EACH(row, rows) {
        const char *text = row->cells[column].text;
        width = MAX(width, text ? display_width(text) : 0);
    }
    const char *title = table->columns[column].title;
    if (width == 0 && table->columns[column].optional)
        return DROPPED;
    return MAX(width, title ? display_width(title) : 0);
}

static int least_width(const Column *column, int width)
{
    return column->least > 0 ? MIN(width, column->least) : width;
}

/* The table's width as it is, or with every column cut as far as it may be. */
static int total_width(const Table *table, const int *widths, bool cut)
{
    int total = -GAP;
    for (int column = 0; column < table->column_count; column++)
        if (widths[column] != DROPPED)
            total +=
                GAP + (cut ? least_width(&table->columns[column], widths[column]) : widths[column]);
    return total;
}

static bool drop_column(const Table *table, int *widths)
{
    int chosen = 0, highest = 0;
    for (int column = 0; column < table->column_count; column++)
        if (widths[column] != DROPPED && table->columns[column].expendable > highest) {
            chosen = column;
            highest = table->columns[column].expendable;
        }
    if (highest > 0)
        widths[chosen] = DROPPED;
    return highest > 0;
}

/* Takes one column off the widest that can spare it, or off the widest of all if none can. */
static bool narrow_column(const Table *table, int *widths)
{
    int widest = 0, sparing = DROPPED;
    for (int column = 0; column < table->column_count; column++) {
        if (widths[column] > widths[widest])
            widest = column;
        if (widths[column] > least_width(&table->columns[column], widths[column]) &&
            (sparing == DROPPED || widths[column] > widths[sparing]))
            sparing = column;
    }
    if (widths[widest] <= 1)
        return false;
    widths[sparing == DROPPED ? widest : sparing]--;
    return true;
}

static void fit_widths(const Table *table, int *widths, int room)
{
    for (int column = 0; column < table->column_count; column++)
        widths[column] = MIN(widths[column], room);
    while (total_width(table, widths, true) > room && drop_column(table, widths))
        continue;
    while (total_width(table, widths, false) > room && narrow_column(table, widths))
        continue;
}

static void draw_cells(const Table *table, const Cell *cells, const int *widths, View *view)
{
    for (int column = 0; column < table->column_count; column++) {
        if (widths[column] == DROPPED)
            continue;
        Cell cell = cells[column];
        if (!cell.text)
            cell = (Cell){.text = table->columns[column].title ? "-" : "", .style = STYLE_DIM};
        int spare = MAX(0, widths[column] - display_width(cell.text));
        int before = table->columns[column].right ? spare : 0;
        view_pad(view, before);
        view_add_cut(view, cell.style, cell.text, widths[column]);
        view_pad(view, spare - before + GAP);
    }
    view_end_line(view);
}

void table_draw(Table *table, View *view)
{
    RowList rows = fold_rows(table, table->rows, false);
    if (rows.count > LONG_TABLE)
        rows = fold_rows(table, rows, true);
    LIST_EACH(row, rows)
        spell_row(table, row);

    int *widths = ARENA_NEW(table->arena, int, (size_t)table->column_count);
    Cell *heading = new_cells(table);
    for (int column = 0; column < table->column_count; column++) {
        widths[column] = natural_width(table, rows, column);
        heading[column] = (Cell){.text = table->columns[column].title, .style = STYLE_BOLD};
    }
    if (view->columns > 0)
        fit_widths(table, widths, view->columns);
    if (heading[0].text)
        draw_cells(table, heading, widths, view);
    LIST_EACH(row, rows)
        draw_cells(table, row->cells, widths, view);
}
