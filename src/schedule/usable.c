#include "usable.h"

#include "amount.h"
#include "drover/base/text.h"

static const Override *find_override(const ScheduleInput *input)
{
    const char *host = input->machine->host ? input->machine->host : "";
    AUTO_FREE char *both = memory_format("%s:%s", host, input->name ? input->name : "");
    const char *keys[] = {both, host, input->name};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        LIST_EACH(override, input->config->overrides)
            if (string_equal(override->key, keys[i]))
                return override;
    static const Override none;
    return &none;
}

static void add_gpus(Arena *arena, Usable *usable, const Override *override)
{
    const Machine *machine = usable->machine;
    LIST_EACH(gpu, machine->gpus) {
        bool allowed =
            !override->gpu_ids_stated || int_list_contains(override->gpu_ids, gpu->index);
        GpuReferences *list = allowed ? &usable->gpus : &usable->withheld;
        LIST_PUSH(arena, list, gpu);
    }
    LIST_EACH(gpu, machine->hidden_gpus)
        LIST_PUSH(arena, &usable->withheld, gpu);

    bool none_allowed = override->gpu_ids_stated && override->gpu_ids.count == 0;
    if (!none_allowed && machine_driver_failed(machine))
        usable->driver_error = machine->driver_error;
}

static void add_resources(Arena *arena, Usable *usable, ResourceList resources)
{
    LIST_EACH(resource, resources)
        if (!usable_resource(usable, resource->name))
            LIST_PUSH(arena, &usable->resources, *resource);
}

static void add_counts(Arena *arena, ClaimList *claims, ResourceList resources)
{
    LIST_EACH(resource, resources)
        if (resource->kind == RESOURCE_COUNT && resource->count > 0)
            LIST_PUSH(arena, claims, (Claim){CLAIM_RESOURCE, resource->name, resource->count});
}

static ClaimList list_capacity(Arena *arena, const Usable *usable, const Config *config)
{
    ClaimList capacity = {0};
    MilliCpus cpus = amount_scale(usable->cpus, config->overcommit.cpus, THOUSANDTHS);
    Bytes memory = amount_scale(usable->memory, config->overcommit.memory, THOUSANDTHS);
    LIST_PUSH(arena, &capacity, (Claim){CLAIM_CPUS, "", cpus});
    LIST_PUSH(arena, &capacity, (Claim){CLAIM_MEMORY, "", memory});
    LIST_EACH(gpu, usable->gpus) {
        LIST_PUSH(arena, &capacity, (Claim){CLAIM_GPU, (*gpu)->token, GPU_WHOLE});
        LIST_PUSH(arena, &capacity, (Claim){CLAIM_GPU_MEMORY, (*gpu)->token, (*gpu)->memory});
    }
    add_counts(arena, &capacity, usable->resources);
    return capacity;
}

Usable usable_find(Arena *arena, const ScheduleInput *input)
{
    const Config *config = input->config;
    const Machine *machine = input->machine;
    const Override *override = find_override(input);
    MilliCpus cpus = override->cpus ? override->cpus : machine->cpus;
    Bytes memory = override->memory ? override->memory : machine->memory;
    Bytes reserved = config->reserve.memory +
                     amount_scale(memory, config->reserve.memory_percent, 100 * THOUSANDTHS);
    Usable usable = {
        .machine = machine,
        .cpus = MAX(0, cpus - config->reserve.cpus),
        .memory = MAX(0, memory - reserved),
        .memory_known = memory > 0,
        .quota = cpus < machine_cpu_count(machine) * CPU_WHOLE,
    };
    add_gpus(arena, &usable, override);
    add_resources(arena, &usable, override->resources);
    add_resources(arena, &usable, config->resources);
    usable.capacity = list_capacity(arena, &usable, config);
    return usable;
}

const Resource *usable_resource(const Usable *usable, const char *name)
{
    LIST_EACH(resource, usable->resources)
        if (string_equal(resource->name, name))
            return resource;
    return NULL;
}

int usable_card(const Usable *usable, const char *token)
{
    for (int card = 0; card < usable->gpus.count; card++)
        if (string_equal(usable->gpus.items[card]->token, token))
            return card;
    return -1;
}

ClaimList usable_claims(Arena *arena, const Usable *usable, const Request *request)
{
    ClaimList claims = {0};
    if (request->cpus)
        LIST_PUSH(arena, &claims, (Claim){CLAIM_CPUS, "", request->cpus});
    if (request->memory && usable->memory_known)
        LIST_PUSH(arena, &claims, (Claim){CLAIM_MEMORY, "", request->memory});
    add_counts(arena, &claims, request->resources);
    return claims;
}
