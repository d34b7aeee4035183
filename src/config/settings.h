/* Flags that are config keys. They become the JSON that a file would hold, and are read as that. */
#pragma once

#include "drover/config/invocation.h"
#include "source.h"

/* One such flag, in a list in the order typed. */
typedef struct Setting {
    const OptionTable *table;
    const Option *option;
    const char *text;
    struct Setting *next;
} Setting;

/* Adds the settings that belong to `table` to an object. `flags` gives errors their place. */
bool settings_to_json(const Source *flags, const Setting *settings, const OptionTable *table,
                      cJSON *object);
