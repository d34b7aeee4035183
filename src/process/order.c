#include "order.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/base/message.h"

static const int policies[] = {
    [POLICY_PREFERRED] = MPOL_PREFERRED,
    [POLICY_BIND] = MPOL_BIND,
    [POLICY_INTERLEAVE] = MPOL_INTERLEAVE,
};

static void *add_zeros(Text *body, size_t size)
{
    void *room = memset(text_reserve(body, size), 0, size);
    text_truncate(body, body->length + size);
    return room;
}

static void add_string(Text *strings, const char *string)
{
    text_append(strings, string, strlen(string) + 1);
}

static void add_variable(LaunchOrder *order, Text *strings, const char *name, const char *value)
{
    text_add(strings, name);
    text_add(strings, "=");
    add_string(strings, value);
    order->variable_count++;
}

static void add_pid_variable(LaunchOrder *order, Text *strings, const char *name)
{
    char room[LAUNCH_PID_DIGITS + 1] = {0};
    add_variable(order, strings, name, memset(room, ' ', LAUNCH_PID_DIGITS));
    order->pid_variables++;
}

static void add_variables(LaunchOrder *order, Text *strings, const Launch *launch)
{
    if (launch->descriptors[LAUNCH_LISTENER]) {
        add_pid_variable(order, strings, "LISTEN_PID");
        add_variable(order, strings, "LISTEN_FDS", "1");
    }
    LIST_EACH(variable, launch->extra)
        add_variable(order, strings, variable->name, variable->value);
    LIST_EACH(variable, launch->inherited)
        if (variable->value && !environment_find(launch->env, variable->name))
            add_variable(order, strings, variable->name, variable->value);
    char restarts[16];
    snprintf(restarts, sizeof restarts, "%d", launch->restarts);
    LIST_EACH(variable, launch->env)
        if (variable->value && !environment_find(launch->extra, variable->name))
            add_variable(order, strings, variable->name,
                         variable->counts_restarts ? restarts : variable->value);
}

static void add_strings(LaunchOrder *order, Text *strings, const Launch *launch)
{
    const char *directory = launch->pool ? launch->pool->config->directory : launch->directory;
    add_string(strings, directory ? directory : "");
    LIST_EACH(argument, launch->command)
        add_string(strings, *argument);
    order->argument_count = (uint32_t)launch->command.count;
    add_variables(order, strings, launch);
}

static void add_limit(LaunchOrder *order, Text *body, LaunchLimit limit)
{
    text_append(body, (const char *)&limit, sizeof limit);
    order->limit_count++;
}

static void add_limits(LaunchOrder *order, Text *body, const Launch *launch, struct rlimit files)
{
    add_limit(order, body, (LaunchLimit){RLIMIT_NOFILE, files.rlim_cur, files.rlim_max});
    if (launch->pool)
        LIST_EACH(limit, launch->pool->config->rlimits)
            add_limit(order, body,
                      (LaunchLimit){(uint64_t)limit->resource, limit->soft, limit->hard});
}

/* Returns the mask's length in words. The numbers ascend. */
static uint32_t add_mask(Text *body, IntList numbers)
{
    size_t words = numbers.count ? (size_t)numbers.items[numbers.count - 1] / LONG_BIT + 1 : 0;
    unsigned long *mask = add_zeros(body, words * sizeof *mask);
    LIST_EACH(number, numbers)
        mask[*number / LONG_BIT] |= 1UL << *number % LONG_BIT;
    return (uint32_t)words;
}

static void add_placement(LaunchOrder *order, Text *body, const WorkerPlan *place)
{
    if (place->confined)
        order->cpu_words = add_mask(body, place->cpu_list);
    order->node_words = add_mask(body, place->memory_nodes);
    if (order->node_words)
        order->memory_policy = policies[place->pool->config->numa_memory];
    /* The plain policy would prefer only the first of them, which need not be the card's. */
    if (order->memory_policy == MPOL_PREFERRED && place->memory_nodes.count > 1)
        order->memory_policy = MPOL_PREFERRED_MANY;
}

static void add_identity(LaunchOrder *order, Text *body, const PoolPlan *pool)
{
    order->umask = pool->config->umask;
    order->nice = pool->config->nice;
    order->set_nice = pool->config->nice_stated;
    if (!pool->identity || !pool->identity->other)
        return;
    order->set_user = true;
    order->uid = pool->identity->uid;
    order->gid = pool->identity->gid;
    order->group_count = (uint32_t)pool->identity->groups.count;
    text_append(body, (const char *)pool->identity->groups.items,
                order->group_count * sizeof(gid_t));
}

static void encode(LaunchOrder *order, Text *body, const Launch *launch, struct rlimit files)
{
    AUTO_TEXT Text strings = {0};
    text_reserve(&strings, 4 << 10);
    add_strings(order, &strings, launch);
    add_zeros(body, (order->argument_count + order->variable_count + 2) * sizeof(char *));
    add_limits(order, body, launch, files);
    if (launch->place)
        add_placement(order, body, launch->place);
    if (launch->pool)
        add_identity(order, body, launch->pool);
    text_append(body, strings.bytes, strings.length);
    order->body_size = body->length;
}

bool order_send_launch(int socket, const Launch *launch, struct rlimit files)
{
    LaunchOrder order;
    memset(&order, 0, sizeof order); /* the padding is sent too */
    order.order.kind = ORDER_LAUNCH;
    order.umask = -1;
    AUTO_TEXT Text body = {0};
    encode(&order, &body, launch, files);

    bool large = body.length > LAUNCH_INLINE_BODY;
    AUTO_CLOSE int file = large ? memfd_create("launch", MFD_CLOEXEC) : -1;
    if (large && (file < 0 || !file_write_all(file, body.bytes, body.length)))
        return false;
    Descriptors attached = {0};
    for (int role = 0; role < LAUNCH_DESCRIPTOR_COUNT; role++) {
        int descriptor = role == LAUNCH_BODY ? file : launch->descriptors[role];
        if (descriptor > 0) {
            attached.items[attached.count++] = descriptor;
            order.descriptors |= 1U << role;
        }
    }
    struct iovec parts[] = {{&order, sizeof order}, {body.bytes, body.length}};
    return message_send(socket, parts, large ? 1 : 2, &attached) >= 0;
}
