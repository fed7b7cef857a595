/* A command line as the commands and redirections in it.
 *
 * The reader is strict: it either knows exactly what bash would do, or names what it did not
 * understand. It reads on past such a thing, so that deny rules still see what they can. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum { SCRIPT_WORD_LIMIT = 4096, SCRIPT_DEPTH_LIMIT = 16 };

struct word {
    char *text;   /* with its quoting removed */
    bool quoted;  /* some of it was */
    bool globs;   /* bash may put file names in its place */
    bool expands; /* it holds a variable or a substitution, kept as written */
    bool tilde;   /* it starts with a `~` that bash expands */
    bool assigns; /* NAME=value */
};

struct words {
    const struct word *items;
    size_t count;
};

enum step_kind { STEP_COMMAND, STEP_READ, STEP_WRITE };

/* What stands between a step and the one before it. */
enum joint { JOINT_SAME_COMMAND, JOINT_AND, JOINT_OR, JOINT_PIPE, JOINT_LIST };

/* A command's redirections come before it. Each has one word, its file. */
struct step {
    enum step_kind kind;
    enum joint joint;
    struct word *words;
    size_t count;
    bool nested; /* in a substitution or in the text given to `sh -c` */
};

struct script {
    struct step *steps;
    size_t count, word_count;
    const char *obscure; /* the first thing not understood, such as "a subshell"; else NULL */
};

void script_read(struct script *script, const char *text);
void drop_script(struct script *script);

static inline struct words step_words(const struct step *step)
{
    return (struct words){ step->words, step->count };
}

static inline struct words words_from(struct words words, size_t first)
{
    return (struct words){ words.items + first, words.count - first };
}

/* The words as they could be typed again. */
char *words_show(struct words words);
