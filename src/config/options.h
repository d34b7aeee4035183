/* The tables that describe every key and flag. Files, flags and --help are all driven by them. */
#pragma once

#include "drover/base/text.h"
#include "drover/config/config.h"

typedef struct Source Source;
typedef struct OptionTable OptionTable;

/* How a value is written in a file, and what repeating its flag means. */
typedef enum {
    FORM_TEXT,    /* the last flag wins, as for the next four */
    FORM_NUMBER,  /* a number, or text such as "4G" */
    FORM_SWITCH,  /* the flag needs no value */
    FORM_COMMAND, /* a shell line, or an array of words */
    FORM_PATH,
    FORM_LIST, /* an array or one item; each flag adds an item */
    FORM_MAP,  /* an object; each flag adds NAME=VALUE, or the members of a JSON object */
    FORM_JSON, /* an object or an array; the flag takes JSON text */
} Form;

typedef struct {
    Form form;
    const char *placeholder; /* stands for the value in help */
    /* Checks the value and stores it. NULL if the loader reads this key itself. */
    bool (*read)(const Source *source, void *field);
} OptionType;

typedef struct {
    const char *key;
    const OptionType *type;
    size_t offset;      /* of the field; 0 for a type that fills in several fields of the struct */
    const char *preset; /* the default, as a user would write it */
    const char *help;
    const char *heading; /* opens a group of options in help */

    const char *flag; /* if it is not the key with dashes */
    char letter;
    bool file_only;

    int least, most;  /* of an integer; other quantities need only `least` 1 to refuse 0 */
    int word_value;   /* what `word` is stored as */
    const char *word; /* accepted in place of a number */
    const char *const *choices; /* ends with NULL; for type_choice, in the enum's order */
    const OptionTable *members; /* the keys of this object, or of each object in it */
} Option;

struct OptionTable {
    const Option *items;
    int count;
};

/* The first five members of an Option, which every row has. */
#define OPTION(key_, kind, offset_, preset_, help_) \
    .key = (key_), .type = &type_##kind, .offset = (offset_), .preset = (preset_), .help = (help_)

extern const OptionTable top_options;  /* fill a Config */
extern const OptionTable pool_options; /* fill a PoolConfig */

const Option *option_find(const OptionTable *table, const char *key);
/* "--foo-bar". */
Label option_flag(const Option *option);
/* "numa, cores, none". */
void option_add_choices(Text *out, const Option *option);
/* Its help, with its choices and its default. */
void option_add_help(Text *out, const Option *option);

/* Stores the defaults of a table in its struct. Relies on the source only for its arena. */
void options_preset(const Source *source, const OptionTable *table, void *target);
/* Reads an object in the table's order. A null stands for a key that is left out. */
bool options_read(const Source *source, const OptionTable *table, void *target);
/* Reads `text` as the value of one option. */
bool option_read_text(const Source *parent, const Option *option, const char *text, void *target);
