#include "mask.h"

#include <string.h>

#include "drover/base/text.h"

static bool entry_names(const char *entry, const Gpu *gpu)
{
    if (string_after(entry, "GPU-"))
        return string_after(gpu->uuid, entry);
    if (string_after(entry, "MIG-"))
        return string_after(gpu->token, entry);
    return false;
}

static int find_entry(GpuReferences gpus, const char *entry)
{
    char *end;
    long index = strtol(entry, &end, 10);
    bool numeric = end != entry && *end == '\0';
    for (int i = 0; i < gpus.count; i++)
        if (numeric ? gpus.items[i]->index == index : entry_names(entry, gpus.items[i]))
            return i;
    return -1;
}

bool mask_names_cards(const char *text)
{
    if (!text)
        return false;
    text += strspn(text, " ");
    return *text != '\0' && *text != '-' && !string_equal(text, "NoDevFiles");
}

Mask mask_parse(Arena *arena, const Usable *usable, const char *text)
{
    Mask mask = {.text = text};
    if (!mask_names_cards(text))
        return mask;
    char *rest;
    for (const char *entry = strtok_r(arena_copy_string(arena, text), ", ", &rest);
         mask_names_cards(entry) && !mask.unknown; entry = strtok_r(NULL, ", ", &rest)) {
        int card = find_entry(usable->gpus, entry);
        int withheld = find_entry(usable->withheld, entry);
        if (card < 0 && withheld < 0)
            mask.unknown = entry;
        else if (card < 0)
            LIST_PUSH(arena, &mask.withheld, usable->withheld.items[withheld]);
        else if (!int_list_contains(mask.cards, card))
            LIST_PUSH(arena, &mask.cards, card);
    }
    return mask;
}
