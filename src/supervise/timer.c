/* All deadlines, in one binary heap. */
#include "core.h"

static Timer *timer_at(const Supervisor *supervisor, int position)
{
    return supervisor->timers.items[position - 1];
}

static void place(Supervisor *supervisor, Timer *timer, int position)
{
    supervisor->timers.items[position - 1] = timer;
    timer->position = position;
}

/* Moves a timer up or down from `position` to where it belongs. */
static void sift(Supervisor *supervisor, Timer *timer, int position)
{
    for (; position > 1 && timer_at(supervisor, position / 2)->at > timer->at; position /= 2)
        place(supervisor, timer_at(supervisor, position / 2), position);
    for (int child; (child = position * 2) <= supervisor->timers.count; position = child) {
        if (child < supervisor->timers.count &&
            timer_at(supervisor, child + 1)->at < timer_at(supervisor, child)->at)
            child++;
        if (timer_at(supervisor, child)->at >= timer->at)
            break;
        place(supervisor, timer_at(supervisor, child), position);
    }
    place(supervisor, timer, position);
}

void timer_set(Supervisor *supervisor, Timer *timer, Millis at)
{
    timer->at = at;
    if (!timer->position) {
        LIST_PUSH(NULL, &supervisor->timers, timer);
        timer->position = supervisor->timers.count;
    }
    sift(supervisor, timer, timer->position);
}

void timer_clear(Supervisor *supervisor, Timer *timer)
{
    if (!timer->position)
        return;
    Timer *last = timer_at(supervisor, supervisor->timers.count--);
    if (last != timer)
        sift(supervisor, last, timer->position);
    timer->position = 0;
}

Millis supervisor_deadline(const Supervisor *supervisor)
{
    return supervisor->timers.count ? timer_at(supervisor, 1)->at : NEVER;
}

Timer *timer_take_due(Supervisor *supervisor)
{
    if (supervisor_deadline(supervisor) > supervisor->now)
        return NULL;
    Timer *timer = timer_at(supervisor, 1);
    timer_clear(supervisor, timer);
    return timer;
}
