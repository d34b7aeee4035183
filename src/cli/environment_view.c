#include "environment_view.h"

#include "drover/base/memory.h"

#include <string.h>
#include <uthash.h>

#include "display.h"
#include "drover/control/report.h"

enum { RUNS_SHOWN = 4 };

/* Workers with consecutive indices and one value. */
typedef struct {
    const char *value;
    int first, last;
} Run;

/* A variable in one pool. */
typedef struct {
    const char *name;
    LIST(Run) runs;
    const char *common; /* its value, if all of the pool's workers have the same */
    bool everywhere;    /* and so have those of all other pools */
    UT_hash_handle hh;
} Spread;

typedef struct {
    const PoolPlan *pool;
    Spread *spreads; /* by name, in order of appearance */
} Survey;

typedef LIST(Survey) SurveyList;

static const char *shown_value(const Variable *variable)
{
    return variable->secret ? REPORT_MASK : variable->value;
}

static const char *quoted(Arena *arena, const char *value)
{
    return string_equal(value, REPORT_MASK) ? value : display_quote(arena, value);
}

const char *environment_view_assignment(Arena *arena, const Variable *variable)
{
    return arena_format(arena, "%s=%s", variable->name, quoted(arena, shown_value(variable)));
}

static Spread *find_spread(const Survey *survey, const char *name)
{
    Spread *spread;
    HASH_FIND_STR(survey->spreads, name, spread);
    return spread;
}

static void note_variable(Arena *arena, Survey *survey, const Variable *variable, int index)
{
    Spread *spread = find_spread(survey, variable->name);
    if (!spread) {
        spread = ARENA_NEW(arena, Spread, 1);
        spread->name = variable->name;
        HASH_ADD_KEYPTR(hh, survey->spreads, spread->name, strlen(spread->name), spread);
    }
    int last = spread->runs.count - 1;
    if (last >= 0 && spread->runs.items[last].last + 1 == index &&
        string_equal(spread->runs.items[last].value, shown_value(variable)))
        spread->runs.items[last].last = index;
    else
        LIST_PUSH(arena, &spread->runs, (Run){shown_value(variable), index, index});
}

static Survey survey_pool(Arena *arena, const PoolPlan *pool)
{
    Survey survey = {.pool = pool};
    LIST_EACH(worker, pool->workers)
        LIST_EACH(variable, (*worker)->env)
            if (variable->value)
                note_variable(arena, &survey, variable, (*worker)->index);
    for (Spread *spread = survey.spreads; spread; spread = spread->hh.next) {
        const Run *run = spread->runs.items;
        if (run->last - run->first + 1 == pool->workers.count)
            spread->common = run->value;
    }
    return survey;
}

static void mark_if_everywhere(SurveyList surveys, const Spread *spread)
{
    LIST_EACH(survey, surveys) {
        const Spread *other = find_spread(survey, spread->name);
        if (!spread->common || !other || !string_equal(other->common, spread->common))
            return;
    }
    LIST_EACH(survey, surveys)
        find_spread(survey, spread->name)->everywhere = true;
}

/* The many names for one thread count would bury the rest, so they come last, and dim. */
static Style style_of(const char *name)
{
    static const char *const signs[] = {"_THREAD", "_CPU", "NPROC", "MAXPROCS"};
    for (size_t at = 0; at < COUNT_OF(signs); at++)
        if (strstr(name, signs[at]))
            return STYLE_DIM;
    return STYLE_PLAIN;
}

static void draw_common(View *view, Arena *arena, const Survey *survey, bool everywhere,
                        Style style)
{
    StringList words = {0};
    for (const Spread *spread = survey->spreads; spread; spread = spread->hh.next)
        if (spread->common && spread->everywhere == everywhere && style_of(spread->name) == style)
            LIST_PUSH(arena, &words,
                      environment_view_assignment(
                          arena, &(Variable){.name = spread->name, .value = spread->common}));
    if (words.count > 0)
        view_words(view, "  ", style, words);
}

/* The words of "0 (api:0-1), 1 (api:2-3)"; of many runs, the first ones and the last. */
static StringList describe_runs(Arena *arena, const char *pool, const Spread *spread)
{
    StringList words = {0};
    int count = spread->runs.count;
    for (int at = 0; at < count; at++) {
        if (count > RUNS_SHOWN && at == 2) {
            LIST_PUSH(arena, &words, "…");
            at = count - 1;
        }
        const Run *run = &spread->runs.items[at];
        const char *last = run->last > run->first ? arena_format(arena, "-%d", run->last) : "";
        LIST_PUSH(arena, &words,
                  arena_format(arena, "%s (%s:%d%s)%s", quoted(arena, run->value), pool, run->first,
                               last, at < count - 1 ? "," : ""));
    }
    return words;
}

static const Spread *next_varying(const Spread *spread)
{
    while (spread && spread->common)
        spread = spread->hh.next;
    return spread;
}

/* Neighbours that vary in the same way, as the thread variables do, share one entry. */
static void draw_varying(View *view, Arena *arena, const Survey *survey)
{
    const char *pool = survey->pool->config->name;
    for (const Spread *spread = next_varying(survey->spreads); spread;) {
        StringList values = describe_runs(arena, pool, spread), words = {0};
        for (bool more = true; more;) {
            const char *name = spread->name;
            spread = next_varying(spread->hh.next);
            more = spread && string_list_equal(values, describe_runs(arena, pool, spread));
            LIST_PUSH(arena, &words, arena_format(arena, "%s%s", name, more ? "," : " ="));
        }
        LIST_EACH(value, values)
            LIST_PUSH(arena, &words, *value);
        view_words(view, "  ", STYLE_PLAIN, words);
    }
}

void environment_view_draw(View *view, const Plan *plan)
{
    AUTO_ARENA Arena *arena = arena_new();
    SurveyList surveys = {0};
    LIST_EACH(pool, plan->pools)
        if (pool->workers.count > 0)
            LIST_PUSH(arena, &surveys, survey_pool(arena, pool));
    if (surveys.count > 1) {
        for (const Spread *spread = surveys.items[0].spreads; spread; spread = spread->hh.next)
            mark_if_everywhere(surveys, spread);
        view_line(view, STYLE_BOLD, "Environment of all pools");
        draw_common(view, arena, surveys.items, true, STYLE_PLAIN);
        draw_common(view, arena, surveys.items, true, STYLE_DIM);
    }
    LIST_EACH(survey, surveys) {
        view_line(view, STYLE_BOLD, "Environment of %s", survey->pool->config->name);
        draw_varying(view, arena, survey);
        draw_common(view, arena, survey, false, STYLE_PLAIN);
        draw_common(view, arena, survey, false, STYLE_DIM);
        HASH_CLEAR(hh, survey->spreads);
    }
}
