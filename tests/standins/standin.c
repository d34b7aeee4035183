#include "standin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

StandinDriver standin;

static _Noreturn void refuse(const char *what)
{
    fprintf(stderr, "stand-in driver: cannot use \"%s\"\n", what);
    abort();
}

static int *number_named(const char *name, StandinCard *card, int *count)
{
    const struct {
        const char *name;
        int *number;
    } settings[] = {
        {"cards", count},          {"memory", &card->memory},
        {"used", &card->used},     {"processes", &card->processes},
        {"mode", &card->mode},     {"speed", &card->speed},
        {"mig", &card->mig},       {"lost", &card->lost},
        {"gap", &card->gap},       {"broken", &card->broken},
        {"fatal", &card->fatal},   {"init", &standin.init},
        {"hang", &standin.hang},   {"nvml_init", &standin.nvml_init},
        {"crash", &standin.crash}, {"noise", &standin.noise},
        {"pid", &card->pid},       {"load", &card->load},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (strcmp(settings[i].name, name) == 0)
            return settings[i].number;
    refuse(name);
}

static void read_entry(char *entry)
{
    StandinCard card = {.name = "NVIDIA Stand-in", .memory = 16384};
    int count = 0;
    for (char *value; (value = strsep(&entry, ","));) {
        value += strspn(value, " ");
        const char *name = strsep(&value, "=");
        if (value && strcmp(name, "name") == 0)
            snprintf(card.name, sizeof card.name, "%s", value);
        else if (*name)
            *number_named(name, &card, &count) = value ? (int)strtol(value, NULL, 10) : 1;
    }
    if (standin.count + count > STANDIN_MOST_CARDS || card.mig > STANDIN_MOST_INSTANCES)
        refuse("so many devices");
    for (int i = 0; i < count; i++)
        standin.cards[standin.count++] = card;
}

void standin_load(void)
{
    char text[8192] = "";
    const char *path = getenv("STANDIN_GPUS_FILE");
    const char *description = getenv("STANDIN_GPUS");
    if (path) {
        FILE *file = fopen(path, "re");
        if (!file)
            refuse(path);
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    } else if (description) {
        snprintf(text, sizeof text, "%s", description);
    }
    standin = (StandinDriver){0};
    for (char *rest = text; rest;)
        read_entry(strsep(&rest, ";\n"));
}

void standin_uuid(StandinDevice device, char *uuid, size_t size)
{
    snprintf(uuid, size, "%s-%08x-0000-4000-8000-%012x", device.instance ? "MIG" : "GPU",
             device.card, device.instance);
}

void standin_name(StandinDevice device, char *name, size_t size)
{
    snprintf(name, size, "%s%s", standin.cards[device.card].name, device.instance ? " MIG 1g" : "");
}

size_t standin_memory(StandinDevice device)
{
    const StandinCard *card = &standin.cards[device.card];
    return (size_t)(device.instance ? card->memory / card->mig : card->memory) << 20;
}
