/* The command line. Flags may stand anywhere before `--`. */
#pragma once
#include "api/config.h"

/* Tables of these end in a zeroed row. */
struct flag {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what the help calls its value; NULL for a switch */
    const char *help;
};

/* The flags that every subcommand takes. */
extern const struct flag common_flags[];

struct flags {
    json_object *given; /* name to the list of its values */
    char **argv;
    char **words; /* what is no flag, ending in NULL */
    size_t word_count;
};

/* Read argv against the common flags and a NULL-ended list of more tables. */
int flags_parse(struct flags *flags, char **argv, const struct flag *const *tables,
                struct error *err);
void drop_flags(struct flags *flags);

/* How often a flag was given, and its values; flags_value gives the last, or NULL. Borrowed. */
size_t flags_count(const struct flags *flags, const char *name);
const char *flags_value_at(const struct flags *flags, const char *name, size_t index);
const char *flags_value(const struct flags *flags, const char *name);

/* A whole number within bounds. `number` is left alone if the flag is absent. */
int flags_number(const struct flags *flags, const char *name, long least, long most, long *number,
                 struct error *err);

/* The config that the common flags ask for, with the shipped modules. */
struct config *flags_load_config(const struct flags *flags, struct error *err);

void flags_print_help(FILE *file, const struct flag *table);
