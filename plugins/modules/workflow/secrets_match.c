/* An Aho-Corasick automaton. Its links are worked out when first followed, so adding is cheap. */
#include <ctype.h>

#include "base/strings.h"
#include "workflow/secrets.h"

enum {
    NODE_LIMIT = 2 << 20, /* one for each byte of the secrets */
    PIECE_LIMIT = 1024,   /* a longer secret is matched in pieces, so no more is ever held back */
    CONTEXT_LIMIT = 128,
    URL_LIMIT = 8192,
    LABEL_LIMIT = 120,
};

/* Stands for the text on the way to it from node 0. */
struct node {
    uint32_t parent;
    uint32_t label;
    uint32_t edition;  /* of the automaton, when the next two were worked out */
    uint32_t fallback; /* the node of its longest proper ending */
    uint32_t match;    /* the node of the longest secret that it ends with, or 0 */
    uint16_t depth;
    uint16_t hidden; /* if a secret ends here: its length, without its context */
    uint8_t byte;
    bool has_children;
};

struct secrets {
    struct node *nodes;
    uint32_t count, edition;
    uint32_t *slots, slot_count; /* the nodes, hashed by parent and byte */
    bool starts[256];
    struct strings labels;
};

/* ---- The automaton ---- */

static uint32_t *slot_of(const struct secrets *secrets, uint32_t parent, uint8_t byte)
{
    for (uint64_t at = ((uint64_t)parent << 8 | byte) * 0x9e3779b97f4a7c15 >> 32;; at++) {
        uint32_t *slot = &secrets->slots[at & (secrets->slot_count - 1)];
        if (!*slot ||
            (secrets->nodes[*slot].parent == parent && secrets->nodes[*slot].byte == byte))
            return slot;
    }
}

static void grow(struct secrets *secrets)
{
    secrets->slot_count = secrets->slot_count * 2 ?: 64;
    secrets->nodes = reallocate(secrets->nodes, secrets->slot_count / 2, sizeof *secrets->nodes);
    free(secrets->slots);
    secrets->slots = allocate(secrets->slot_count * sizeof *secrets->slots);
    for (uint32_t i = 1; i < secrets->count; i++)
        *slot_of(secrets, secrets->nodes[i].parent, secrets->nodes[i].byte) = i;
}

struct secrets *secrets_make(void)
{
    struct secrets *secrets = allocate(sizeof *secrets);
    grow(secrets);
    secrets->nodes[secrets->count++] = (struct node){ 0 };
    return secrets;
}

void drop_secrets(struct secrets **owner)
{
    scoped(memory) struct secrets *secrets = take(*owner);
    if (!secrets)
        return;
    free(secrets->nodes);
    free(secrets->slots);
    drop_strings(&secrets->labels);
}

static uint32_t make_child(struct secrets *secrets, uint32_t parent, uint8_t byte)
{
    if (secrets->count == secrets->slot_count / 2)
        grow(secrets);
    uint32_t *slot = slot_of(secrets, parent, byte);
    if (!*slot) {
        secrets->nodes[parent].has_children = true;
        secrets->nodes[ *slot = secrets->count++] =
            (struct node){ parent, .depth = secrets->nodes[parent].depth + 1, .byte = byte };
    }
    return *slot;
}

/* A label must not end the placeholder, nor break the JSON or the line that it stands in. */
static uint32_t add_label(struct secrets *secrets, const char *label)
{
    scoped(memory) char *plain = strndup(label, LABEL_LIMIT);
    for (char *at = plain; *at; at++)
        if (!isalnum((uint8_t)*at) && !strchr(" $-./_", *at))
            *at = '_';
    strings_add(&secrets->labels, plain);
    return secrets->labels.count - 1;
}

void secrets_add(struct secrets *secrets, const char *context, struct slice value,
                 const char *label)
{
    if (slice_length(value) > PIECE_LIMIT) { /* The halves overlap, so they are replaced as one. */
        const char *middle = value.start + slice_length(value) / 2;
        secrets_add(secrets, context, (struct slice){ value.start, middle + 1 }, label);
        return secrets_add(secrets, middle, (struct slice){ middle, value.end }, label);
    }
    if (secrets->count > NODE_LIMIT - PIECE_LIMIT - CONTEXT_LIMIT || !slice_length(value))
        return;
    if (value.start - context > CONTEXT_LIMIT)
        context = value.start - CONTEXT_LIMIT;
    uint32_t at = 0;
    secrets->starts[(uint8_t)*context] = true;
    for (; context < value.end; context++)
        at = make_child(secrets, at, *context);
    if (secrets->nodes[at].hidden)
        return;
    secrets->nodes[at].hidden = slice_length(value);
    secrets->nodes[at].label = add_label(secrets, label);
    secrets->edition++;
}

bool secrets_are_crowded(const struct secrets *secrets)
{
    return secrets->count > NODE_LIMIT / 2;
}

static uint32_t step(struct secrets *secrets, uint32_t from, uint8_t byte);

static const struct node *linked(struct secrets *secrets, uint32_t index)
{
    struct node *node = &secrets->nodes[index];
    if (index && node->edition != secrets->edition) {
        node->fallback =
            node->parent ? step(secrets, linked(secrets, node->parent)->fallback, node->byte) : 0;
        node->match = node->hidden ? index : linked(secrets, node->fallback)->match;
        node->edition = secrets->edition;
    }
    return node;
}

static uint32_t step(struct secrets *secrets, uint32_t from, uint8_t byte)
{
    for (;; from = linked(secrets, from)->fallback) {
        uint32_t child = *slot_of(secrets, from, byte);
        if (child || !from)
            return child;
    }
}

/* ---- A stream ---- */

struct finding {
    struct slice slice;
    const char *label;
    bool is_known; /* and so has the better label */
};

struct scan {
    struct slice text;
    struct buffer findings;
    const char *settled; /* no later output can make a secret of what comes before this */
    const char *needed;  /* as context, the next time */
};

static const char *earlier(const char *one, const char *other)
{
    return one < other ? one : other;
}

static void add_credential(void *scan, struct slice slice, const char *label)
{
    buffer_add(&((struct scan *)scan)->findings, &(struct finding){ slice, label, false },
               sizeof(struct finding));
}

static void find_known(struct secrets *secrets, struct scan *scan, bool is_last)
{
    uint32_t state = 0;
    for (const char *at = scan->text.start; secrets->count > 1 && at < scan->text.end;) {
        uint8_t byte = *at++;
        if (!state && !secrets->starts[byte])
            continue;
        state = step(secrets, state, byte);
        const struct node *match = &secrets->nodes[linked(secrets, state)->match];
        if (!match->hidden)
            continue;
        struct finding found = { { at - match->hidden, at },
                                 secrets->labels.items[match->label],
                                 true };
        buffer_add(&scan->findings, &found, sizeof found);
    }
    while (state && !secrets->nodes[state].has_children)
        state = linked(secrets, state)->fallback;
    if (!is_last)
        scan->settled -= secrets->nodes[state].depth;
}

static const char *next_url(const char *from, const char *end)
{
    for (const char *colon; (colon = memchr(from, ':', (size_t)(end - from))); from = colon + 1)
        if (end - colon >= 3 && colon[1] == '/' && colon[2] == '/')
            return colon;
    return end;
}

/* What may be the start of the next "://" is not yet known to belong to the URL before it. */
static const char *certain_end(struct slice text)
{
    const char *at = text.end - (text.end > text.start && text.end[-1] == '/');
    return at > text.start && at[-1] == ':' ? at - 1 : text.end;
}

static void find_in_urls(struct scan *scan, bool is_last)
{
    const char *end = is_last ? scan->text.end : certain_end(scan->text);
    for (const char *mark = next_url(scan->text.start, end), *next; mark < end; mark = next) {
        struct slice url = { mark + 3, next = next_url(mark + 3, end) };
        if (slice_length(url) > URL_LIMIT)
            url.end = url.start + URL_LIMIT;
        url.end = slice_find(url, " \t\r\n\"'`<>\\");
        bool may_go_on = !is_last && url.end == end;
        size_t found = scan->findings.length;
        const char *open = url_credentials(url, add_credential, scan);
        if (may_go_on)
            scan->settled = earlier(scan->settled, open);
        if (may_go_on || (url.end > scan->settled && scan->findings.length > found))
            scan->needed = earlier(scan->needed, mark);
    }
}

static int by_start(const void *first, const void *second)
{
    const struct finding *one = first, *other = second;
    return (int)(one->slice.start - other->slice.start ?: other->slice.end - one->slice.end
                                                       ?: other->is_known - one->is_known);
}

void secrets_withhold(struct secrets *secrets, struct withholding *stream, const char *bytes,
                      size_t length, bool is_last, struct buffer *out)
{
    buffer_add(&stream->held, bytes, length);
    struct slice text = { stream->held.bytes, stream->held.bytes + stream->held.length };
    struct scan scan = { text, .settled = text.end,
                         .needed = slice_length(text) > 2 ? text.end - 2 : text.start };
    find_known(secrets, &scan, is_last);
    scan.needed = earlier(scan.needed, scan.settled);
    find_in_urls(&scan, is_last);

    struct finding *findings = (struct finding *)scan.findings.bytes;
    size_t count = scan.findings.length / sizeof *findings;
    if (count)
        qsort(findings, count, sizeof *findings, by_start);
    const char *done = text.start + stream->done;
    for (size_t i = 0; i < count; i++) {
        struct slice found = findings[i].slice;
        if (found.start >= scan.settled) { /* It must be found again, by the text before it too. */
            size_t before = (size_t)(found.start - text.start);
            scan.needed = earlier(scan.needed,
                                  found.start - (before < CONTEXT_LIMIT ? before : CONTEXT_LIMIT));
            break;
        }
        if (found.start >= done) { /* Secrets that overlap share a placeholder. */
            buffer_add(out, done, (size_t)(found.start - done));
            buffer_printf(out, "[" WITHHELD "%s]", findings[i].label);
        }
        done = found.end > done ? found.end : done;
    }
    if (done < scan.settled) {
        buffer_add(out, done, (size_t)(scan.settled - done));
        done = scan.settled;
    }
    stream->done = (size_t)(done - scan.needed);
    buffer_consume(&stream->held, (size_t)(scan.needed - text.start));
    drop_buffer(&scan.findings);
    if (is_last)
        drop_buffer(&stream->held);
}
