/* One SKILL.md: YAML between --- lines, then Markdown. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum { SKILL_FILE_LIMIT = 256 << 10, SKILL_DESCRIPTION_LIMIT = 1024 };

struct skill {
    char *name;        /* NULL if it states none */
    char *description; /* on one line, within its limit */
    char *body;
    bool manual; /* disable-model-invocation */
    char fault[200];
};

/* -1 with `fault` set. Either way the skill is then to be freed. */
int skill_parse(struct skill *skill, const char *text, size_t length);
int skill_read(struct skill *skill, const char *folder);
void skill_free(struct skill *skill);

/* Whether the name is as the format asks: up to 64 of a-z and 0-9, with single hyphens between. */
bool skill_name_is_standard(const char *name);
