/* Unified diffs, by Myers's greedy search over the lines between the common head and tail. */
#include "change.h"

enum {
    CONTEXT = 3,
    EFFORT_LIMIT = 1000, /* past this many changed lines, show one block out and one in */
};

struct lines {
    struct span *items;
    bool *changed;
    int count;
};

static struct lines split(struct span text)
{
    size_t most = text.length ? count_newlines(text.bytes, text.bytes + text.length) + 1 : 1;
    struct lines lines = { surely(calloc(most, sizeof(struct span))), surely(calloc(most, 1)), 0 };
    while (text.length) {
        lines.items[lines.count] = span_line(text);
        text = span_from(text, lines.items[lines.count++].length);
    }
    return lines;
}

static void drop_lines(struct lines *lines)
{
    free(lines->items);
    free(lines->changed);
}

/* After `edits` changes, how far into the old lines the best path on a diagonal gets. */
static int *reach(int *table, int edits, int diagonal)
{
    return &table[edits * edits + edits + diagonal];
}

static bool arrives_by_insertion(int *table, int edits, int diagonal)
{
    return diagonal == -edits || (diagonal != edits && *reach(table, edits - 1, diagonal - 1) <
                                                           *reach(table, edits - 1, diagonal + 1));
}

static void mark_path(int *table, int edits, int diagonal, struct lines old, struct lines new)
{
    for (; edits > 0; edits--) {
        bool inserted = arrives_by_insertion(table, edits, diagonal);
        diagonal += inserted ? 1 : -1;
        int x = *reach(table, edits - 1, diagonal);
        if (inserted)
            new.changed[x - diagonal] = true;
        else
            old.changed[x] = true;
    }
}

static bool mark_shortest(struct lines old, struct lines new)
{
    scoped(memory) int *table = surely(calloc(EFFORT_LIMIT, EFFORT_LIMIT * sizeof(int)));
    for (int edits = 0; edits < EFFORT_LIMIT; edits++)
        for (int diagonal = -edits; diagonal <= edits; diagonal += 2) {
            int x = !edits ? 0
                    : arrives_by_insertion(table, edits, diagonal)
                        ? *reach(table, edits - 1, diagonal + 1)
                        : *reach(table, edits - 1, diagonal - 1) + 1;
            while (x < old.count &&
                   x - diagonal < new.count &&span_equals(old.items[x], new.items[x - diagonal]))
                x++;
            *reach(table, edits, diagonal) = x;
            if (x == old.count && x - diagonal == new.count) {
                mark_path(table, edits, diagonal, old, new);
                return true;
            }
        }
    return false;
}

static void mark_changes(struct lines old, struct lines new)
{
    while (old.count && new.count && span_equals(*old.items, *new.items)) {
        old = (struct lines){ old.items + 1, old.changed + 1, old.count - 1 };
        new = (struct lines){ new.items + 1, new.changed + 1, new.count - 1 };
    }
    while (old.count && new.count &&
           span_equals(old.items[old.count - 1], new.items[new.count - 1]))
        old.count--, new.count--;
    if (old.count && new.count && mark_shortest(old, new))
        return;
    memset(old.changed, true, (size_t)old.count);
    memset(new.changed, true, (size_t) new.count);
}

static bool is_changed(const struct lines *lines, int at)
{
    return at < lines->count && lines->changed[at];
}

static void show_line(FILE *out, char mark, struct span line)
{
    fputc(mark, out);
    fwrite(line.bytes, 1, line.length, out);
    if (line.bytes[line.length - 1] != '\n')
        fputs("\n\\ No newline at end of file\n", out);
}

struct position {
    int old, new;
};

/* From a change to the end of the context after the last change that is close to it. */
static struct position hunk_end(const struct lines *old, const struct lines *new,
                                struct position at)
{
    int unchanged = 0;
    while ((at.old < old->count || at.new < new->count) && unchanged <= 2 * CONTEXT) {
        if (is_changed(old, at.old))
            at.old++, unchanged = 0;
        else if (is_changed(new, at.new))
            at.new ++, unchanged = 0;
        else
            at.old++, at.new ++, unchanged++;
    }
    int surplus = unchanged > CONTEXT ? unchanged - CONTEXT : 0;
    return (struct position){ at.old - surplus, at.new - surplus };
}

static void show_hunk(FILE *out, const struct lines *old, const struct lines *new,
                      struct position at, struct position end)
{
    fprintf(out, "@@ -%d,%d +%d,%d @@\n", at.old + (end.old > at.old), end.old - at.old,
            at.new + (end.new > at.new), end.new - at.new);
    while (at.old < end.old || at.new < end.new) {
        if (is_changed(old, at.old))
            show_line(out, '-', old->items[at.old++]);
        else if (is_changed(new, at.new))
            show_line(out, '+', new->items[at.new ++]);
        else
            show_line(out, ' ', old->items[at.old++]), at.new ++;
    }
}

static void show_hunks(FILE *out, struct span before, struct span after)
{
    scoped(lines) struct lines old = split(before), new = split(after);
    mark_changes(old, new);
    for (struct position at = { 0, 0 }; at.old < old.count || at.new < new.count;) {
        if (!is_changed(&old, at.old) && !is_changed(&new, at.new)) {
            at.old++, at.new ++;
            continue;
        }
        int lead = at.old < CONTEXT ? at.old : CONTEXT;
        struct position end = hunk_end(&old, &new, at);
        show_hunk(out, &old, &new, (struct position){ at.old - lead, at.new - lead }, end);
        at = end;
    }
}

void diff_show(rein_call *call, const char *path, struct span before, struct span after)
{
    if (before.bytes && span_equals(before, after))
        return;
    scoped(memory) char *text = NULL;
    size_t length;
    FILE *out = surely(open_memstream(&text, &length));
    const char *slash = *path == '/' ? "" : "/";
    if (before.bytes)
        fprintf(out, "--- a%s%s\n", slash, path);
    else
        fputs("--- /dev/null\n", out);
    fprintf(out, "+++ b%s%s\n", slash, path);
    if (is_binary(before)) {
        fprintf(out, "[replaces %zu bytes of binary data]\n", before.length);
        before.length = 0;
    }
    show_hunks(out, before, after);
    fclose(out);
    call->write(call, REIN_DIFF, text, length);
}
