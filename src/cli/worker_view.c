/* One worker's card: what it is doing, why it last ended, and what it was given. */
#include <string.h>
#include <time.h>

#include "display.h"
#include "environment_view.h"
#include "status_parts.h"
#include "status_view.h"

static const char *lead(Arena *arena, const char *title)
{
    return arena_format(arena, "%-13s", title);
}

static void draw_field(View *view, Arena *arena, const char *title, const char *text)
{
    view_sentence(view, lead(arena, title), STYLE_PLAIN, text);
}

static void draw_state(View *view, Arena *arena, Entry *entry)
{
    AUTO_TEXT Text line = {0};
    if (entry->job)
        text_format(&line, "the job on line %d, ", entry->job);
    if (entry->pid)
        text_format(&line, "pid %d, ", entry->pid);
    if (entry->uptime != UNKNOWN)
        text_format(&line, "up %s, ", status_span(entry->uptime).text);
    text_format(&line, "%d restart%s", entry->restarts, string_plural(entry->restarts));
    view_verdict(view, entry_style(entry),
                 arena_format(arena, "%s:%d %s: ", entry->pool, entry->index, entry_state(entry)),
                 line.bytes);
    view_end_line(view);
    if (entry->stuck)
        draw_field(view, arena, "Stuck", group_note(arena, &(Group){{&entry, 1, 1}}));
    if (entry->waiting)
        draw_field(view, arena, "Waiting", entry->waiting);
}

static void draw_stderr(View *view, Arena *arena, const char *lines)
{
    const char *title = "Last stderr";
    do {
        size_t length = strcspn(lines, "\n");
        /* As one word, a line keeps its indentation and is broken only at the edge. */
        const char *line = arena_copy_bytes(arena, lines, length);
        view_words(view, lead(arena, title), STYLE_PLAIN, (StringList){&line, 1, 1});
        lines += length + (lines[length] == '\n');
        title = "";
    } while (*lines);
}

static void draw_last_exit(View *view, Arena *arena, const Entry *entry)
{
    time_t ended = time(NULL) - entry->last_exit.ago / 1000;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%FT%TZ", gmtime(&ended));
    draw_field(view, arena, "Last exit", entry->last_exit.message);
    draw_field(view, arena, "Reason", entry->last_exit.reason);
    draw_field(view, arena, "When",
               arena_format(arena, "%s ago, at %s", status_span(entry->last_exit.ago).text, stamp));
    if (entry->retry_in != UNKNOWN)
        draw_field(view, arena, "Next try",
                   arena_format(arena, "in %s", status_span(entry->retry_in + 999).text));
    else if (string_equal(entry->state, "failed"))
        draw_field(view, arena, "Next try", "none; it has given up");
    if (entry->last_exit.last_stderr)
        draw_stderr(view, arena, entry->last_exit.last_stderr);
    else
        draw_field(view, arena, "Last stderr", "-");
    view_end_line(view);
}

static void draw_shares(View *view, Arena *arena, const Entry *entry)
{
    AUTO_TEXT Text cpus = {0}, memory = {0}, cards = {0};
    text_format(&cpus, "%s; may run on ", quantity_cpus(entry->cpus).text);
    text_add_ranges(&cpus, entry_numbers(arena, entry, "cpu_list"));
    draw_field(view, arena, "CPUs", cpus.bytes);

    if (entry->use.memory != UNKNOWN)
        text_format(&memory, "%s in use of ", quantity_size(entry->use.memory).text);
    text_add(&memory, entry->memory ? quantity_size(entry->memory).text : "-");
    if (entry->memory_limit)
        text_format(&memory, "; killed above %s", quantity_size(entry->memory_limit).text);
    draw_field(view, arena, "Memory", memory.bytes);

    text_add_ranges(&cards, entry->gpus);
    if (entry->gpu_share > 0 && entry->gpu_share < GPU_WHOLE)
        text_format(&cards, "; %s of the card", quantity_gpus(entry->gpu_share).text);
    if (entry->gpu_memory)
        text_format(&cards, "; %s of memory", quantity_size(entry->gpu_memory).text);
    if (entry->gpus.count > 0)
        draw_field(view, arena, "GPUs", cards.bytes);

    const cJSON *port = cJSON_GetObjectItemCaseSensitive(entry->json, "port");
    if (port)
        draw_field(view, arena, "Port", arena_format(arena, "%.0f", port->valuedouble));
}

static void draw_environment(View *view, Arena *arena, const Entry *entry)
{
    StringList words = {0};
    const cJSON *env = cJSON_GetObjectItemCaseSensitive(entry->json, "env");
    for (const cJSON *item = env ? env->child : NULL; item; item = item->next) {
        Variable variable = {.name = item->string, .value = item->valuestring};
        LIST_PUSH(arena, &words, environment_view_assignment(arena, &variable));
    }
    view_words(view, lead(arena, "Environment"), STYLE_DIM, words);
}

void worker_view_draw(View *view, const Snapshot *snapshot, Entry *entry)
{
    Arena *arena = snapshot->arena;
    snapshot_measure(snapshot, entry, NULL);
    draw_state(view, arena, entry);
    if (entry->last_exit.reason)
        draw_last_exit(view, arena, entry);
    StringList command = entry_strings(arena, entry, "command");
    if (command.count == 0)
        return; /* its pool does not fit, so it has been given nothing */
    LIST_EACH(word, command)
        *word = display_quote(arena, *word);
    view_words(view, lead(arena, "Command"), STYLE_PLAIN, command);
    draw_shares(view, arena, entry);
    draw_environment(view, arena, entry);
}
