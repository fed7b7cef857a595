/* write_file and edit_file. Each works out the new bytes; a preview stops before storing them. */
#include "change.h"
#include "edits.h"
#include "seen.h"
#include "syntax.h"

enum mode { PREVIEW, APPLY };

/* The file to be changed. */
struct target {
    const char *path;
    const char *given;    /* the encoding that the call names */
    const char *encoding; /* the one in force; NULL for UTF-8 */
    struct stored stored;
    struct span decoded;
    struct span text; /* borrowed: the content, or `decoded` if there is an encoding */
    bool is_stale;    /* it has changed since the model saw it */
};

static void drop_target(struct target *target)
{
    drop_span(&target->stored.content);
    drop_span(&target->decoded);
}

static int load(rein_call *call, struct target *target)
{
    const char *path = target->path;
    scoped(fd) int fd = open_regular(call, path);
    if (fd < 0)
        return -1;
    scoped(memory) char *backup = store_find_backup(path);
    if (backup)
        return rein_fail(call, CUT_SHORT " Restore or delete that copy before you change the file.",
                         path, backup);
    target->stored.stamp = stamp_of_open(fd);
    target->is_stale = seen_differs(path, target->stored.stamp);
    const char *fault = read_whole(fd, &target->stored.content);
    if (fault)
        return rein_fail(call, "cannot change %s: %s." NEXT "a tool that runs commands.", path,
                         fault);
    target->text = target->stored.content;
    if (!(target->encoding = encoding_of(target->text, target->given)))
        return 0;
    target->text = target->decoded = convert(target->encoding, "UTF-8", target->text);
    if (!target->text.bytes)
        return rein_fail(call, "%s is not valid %s." NEXT "read_file, to find its encoding.", path,
                         target->encoding);
    return 0;
}

/* `added` is what the model wrote. ASCII is the same in the encodings that have no mark or NUL. */
static int refuse_mixture(rein_call *call, const struct target *target, const char *added)
{
    struct span stored = target->stored.content;
    if (is_ascii(span_of(added)) || is_ascii(stored) || is_binary(stored))
        return 0;
    if (target->encoding && is_utf8(stored))
        return rein_fail(call, "%s is unchanged: it is UTF-8, not %s." NEXT "%s with no encoding.",
                         target->path, target->encoding, call->tool);
    if (!target->encoding && !is_utf8(stored))
        return rein_fail(
            call, "%s is unchanged: it is not UTF-8, but your text is." NEXT "%s " WITH_ENCODING,
            target->path, call->tool);
    return 0;
}

/* Only a new flaw is told of, since a file that had one may be a template or a dialect. */
static void check_syntax(rein_call *call, const struct target *target, struct span after)
{
    struct flaw flaw = syntax_flaw(target->path, after);
    if (flaw.line && !(target->text.bytes && syntax_flaw(target->path, target->text).line))
        rein_printf(call,
                    "Its syntax now looks broken, in line %zu: %s." NEXT
                    "edit_file to mend that, unless it is meant.\n",
                    flaw.line, flaw.what);
}

static int change(rein_call *call, enum mode mode, const struct target *target, struct span after)
{
    const char *path = target->path, *encoding = target->encoding;
    scoped(span) struct span encoded = { NULL, 0 };
    if (encoding && !(encoded = convert("UTF-8", encoding, after)).bytes)
        return rein_fail(call,
                         "%s is unchanged: %s lacks a character of your text." NEXT
                         "%s with plainer characters.",
                         path, encoding, call->tool);
    struct span bytes = encoding ? encoded : after;
    if (mode == APPLY) {
        if (store(call, path, target->stored, bytes) < 0)
            return -1;
        if (!target->is_stale)
            seen_record(path, stamp_of_file(path));
        rein_printf(call, "%s %s (%zu bytes)\n", target->text.bytes ? "Changed" : "Created", path,
                    bytes.length);
        check_syntax(call, target, after);
    }
    diff_show(call, path, target->text, after);
    return 0;
}

static int write_whole(rein_call *call, enum mode mode, const char *path, const char *content,
                       const char *encoding)
{
    scoped(target) struct target target = { path, encoding,
                                            .encoding = encoding_of(span_of(""), encoding) };
    if (encoding_check(call, encoding) < 0 || (access(path, F_OK) == 0 && load(call, &target) < 0))
        return -1;
    struct span before = target.text, after = span_of(content);
    scoped(span) struct span spliced = { NULL, 0 };
    if (before.bytes && !is_binary(before))
        after = spliced = splice_whole(before, after);
    if (before.bytes && span_equals(before, after))
        return rein_printf(call, "%s already holds exactly this%s, so nothing changed.\n", path,
                           span_equals(before, span_of(content))
                               ? ""
                               : " but for its line endings or byte order mark, which are kept");
    if (target.is_stale)
        return rein_fail(
            call,
            "%s was not written: it has changed since you read it, and that change would be lost." NEXT
            "read_file, and then to make your change to what it holds now.",
            path);
    /* Nothing old stays, so a call that names UTF-8 may convert the file. */
    bool converts = encoding && *encoding && !target.encoding;
    if ((!converts && refuse_mixture(call, &target, content) < 0) ||
        change(call, mode, &target, after) < 0)
        return -1;
    if (mode == APPLY && before.length)
        rein_printf(
            call, "All that it held was replaced. If a line marked - was to stay, put it back.\n");
    return 0;
}

/* Some encodings have two spellings of a character, or gain a mark when they are written. */
static bool converts_back(const struct target *target)
{
    scoped(span) struct span again = convert("UTF-8", target->encoding, target->text);
    return span_equals(again, target->stored.content);
}

static int replace_everywhere(rein_call *call, const char *path, struct edit edit,
                              struct span *text)
{
    struct places places = { 0 };
    scoped(span) struct span before = *text;
    *text = splice_all(before, span_of(edit.old_text), span_of(edit.new_text), &places);
    if (text->length > EDIT_LIMIT)
        return rein_fail(
            call, "%s is unchanged: it would grow past %d MiB." NEXT "a tool that runs commands.",
            path, EDIT_LIMIT >> 20);
    if (places.replaced > 1 && edit.line)
        return rein_fail(call,
                         "%s is unchanged: `all` means %zu places, but `line` means one." NEXT
                         "edit_file with only one of the two.",
                         path, places.replaced);
    if (!places.replaced && places.within_words)
        return rein_fail(call,
                         "%s is unchanged: your old_text is only part of longer words." NEXT
                         "edit_file with a whole word as old_text.",
                         path);
    if (!places.replaced) /* which fails, and shows the nearest lines */
        return match_once(call, path, before, edit.old_text, 0, &(struct span){ 0 });
    rein_printf(call, "Places to change: %zu.", places.replaced);
    if (places.within_words)
        rein_printf(call, " Left, as part of longer words: %zu.", places.within_words);
    return rein_printf(call, "\n");
}

static int replace_once(rein_call *call, const char *path, struct edit edit, struct span *text)
{
    struct span old = span_of(edit.old_text), new = span_of(edit.new_text), match = { NULL, 0 };
    scoped(span) struct span fitted = { NULL, 0 };
    if (!match_exists(*text, old) && (match = match_loosely(*text, old, new, &fitted)).bytes)
        rein_printf(call,
                    "Your old_text is at line %zu, with other blanks. Its indentation is kept.\n",
                    count_newlines(text->bytes, match.bytes) + 1);
    else if (match_once(call, path, *text, edit.old_text, edit.line, &match) < 0)
        return -1;
    scoped(span) struct span before = *text;
    *text = splice_piece(before, match, fitted.bytes ? fitted : new);
    return 0;
}

/* Swap `*text`, which is owned, for one with that edit made. */
static int apply_edit(rein_call *call, const struct target *target, struct edit edit,
                      struct span *text)
{
    if (mark_length(*text) && mark_length(span_of(edit.old_text)) && edit.old_text[strlen(MARK)]) {
        edit.old_text += strlen(MARK);
        edit.new_text += mark_length(span_of(edit.new_text));
    }
    if (refuse_mixture(call, target, edit.new_text) < 0)
        return -1;
    return (edit.is_everywhere ? replace_everywhere : replace_once)(call, target->path, edit, text);
}

/* It applies to the file as it is now, so it loses nothing that was saved meanwhile. */
static int edit(rein_call *call, enum mode mode, const char *path, struct edit first,
                const char *more, const char *encoding)
{
    scoped(edits) struct edits edits = { 0 };
    scoped(target) struct target target = { path, .given = encoding };
    if (edits_gather(&edits, call, first, more) < 0 || encoding_check(call, encoding) < 0 ||
        load(call, &target) < 0)
        return -1;
    struct span before = target.text;
    if (is_binary(before))
        return rein_fail(call, "%s is a binary file." NEXT "a tool that runs commands.", path);
    if (target.encoding && !converts_back(&target))
        return rein_fail(call,
                         "%s is unchanged: writing it as %s would alter other bytes too." NEXT
                         "edit_file with a more exact encoding, or a tool that runs commands.",
                         path, target.encoding);
    scoped(span) struct span after =
        splice_piece(before, span_from(before, before.length), span_of(""));
    for (size_t i = 0; i < edits.count; i++) {
        if (apply_edit(call, &target, edits.items[i], &after) == 0)
            continue;
        if (edits.count > 1)
            rein_format(call, REIN_ERROR,
                        "\nThat is edit %zu of %zu, which sees the file as those before it leave "
                        "it. None was made, so send them all again.",
                        i + 1, edits.count);
        return -1;
    }
    if (span_equals(before, after))
        return rein_fail(
            call,
            "%s is unchanged: your new_text is the same as your old_text." NEXT
            "edit_file with the wrong text as old_text and the corrected text as new_text.",
            path);
    return change(call, mode, &target, after);
}

REIN_TOOL(write_file, "read,write",
          "Create a file, or overwrite it so that all of its old content is lost. To change or add "
          "to a file, use edit_file.",
          REIN_WRITE_PATH(path, "The file."), REIN_STRING(content, "Its whole content."),
          ENCODING_PARAMETER)
{
    return write_whole(call, APPLY, path, content, encoding);
}

static int preview_write(rein_call *call, const char *path, const char *content,
                         const char *encoding)
{
    return write_whole(call, PREVIEW, path, content, encoding);
}
REIN_PREVIEW(write_file, preview_write);

// clang-format off
REIN_TOOL(edit_file, "read,write", "Replace a piece of a file you have read.",
          REIN_WRITE_PATH(path, "The file."),
          REIN_STRING(old_text, "Text copied exactly from the file, where it occurs once.",
                      "minLength": 1),
          REIN_STRING(new_text, "What replaces it. To add text, repeat old_text and add to it."),
          REIN_OPTIONAL(REIN_INT(line, "Its line, if it occurs in several.")),
          REIN_OPTIONAL(REIN_BOOL(all, "Replace every whole-word match.")),
          REIN_OPTIONAL(REIN_JSON(more, "Further edits; all or none.", "type": "array",
              "items": {"type": "object",
                        "properties": {"old_text": {"type": "string"}, "new_text": {"type": "string"}},
                        "required": ["old_text", "new_text"], "additionalProperties": false})),
          ENCODING_PARAMETER)
// clang-format on
{
    return edit(call, APPLY, path, (struct edit){ old_text, new_text, all, line }, more, encoding);
}

static int preview_edit(rein_call *call, const char *path, const char *old_text,
                        const char *new_text, int64_t line, bool all, const char *more,
                        const char *encoding)
{
    return edit(call, PREVIEW, path, (struct edit){ old_text, new_text, all, line }, more,
                encoding);
}
REIN_PREVIEW(edit_file, preview_edit);
