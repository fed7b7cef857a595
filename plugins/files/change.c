/* write_file and edit_file. Each works out the new bytes; a preview stops before storing them. */
#include "diff.h"
#include "match.h"
#include "store.h"

enum mode { PREVIEW, APPLY };

static void drop_content(struct span *content)
{
    free((void *)content->bytes);
}

static int load(rein_call *call, const char *path, struct span *content)
{
    struct stat status;
    scoped(fd) int fd = open_regular(call, path, &status);
    if (fd < 0)
        return -1;
    if (status.st_size > EDIT_LIMIT)
        return rein_fail(call, "%s is over %d MiB." NEXT "a tool that runs commands.", path,
                         EDIT_LIMIT >> 20);
    char *bytes = surely(malloc((size_t)status.st_size + 1));
    *content = (struct span){ bytes, (size_t)status.st_size };
    ssize_t length = read(fd, bytes, content->length + 1);
    if (length < 0)
        return rein_fail(call, "cannot read %s: %m", path);
    if (length != status.st_size)
        return rein_fail(call, "%s is being written by another program." NEXT "read_file.", path);
    return 0;
}

static int change(rein_call *call, enum mode mode, const char *path, struct span before,
                  struct span after)
{
    if (mode == APPLY) {
        if (store(call, path, before, after) < 0)
            return -1;
        rein_printf(call, "%s %s (%zu bytes)\n", before.bytes ? "Changed" : "Created", path,
                    after.length);
    }
    diff_show(call, path, before, after);
    return 0;
}

static int write_whole(rein_call *call, enum mode mode, const char *path, const char *content)
{
    scoped(content) struct span before = { NULL, 0 };
    if (access(path, F_OK) == 0 && load(call, path, &before) < 0)
        return -1;
    if (before.bytes && span_equals(before, span_of(content)))
        return rein_printf(call, "%s already holds exactly this, so nothing changed.\n", path);
    if (change(call, mode, path, before, span_of(content)) < 0)
        return -1;
    if (mode == APPLY && before.length)
        rein_printf(
            call, "All that it held was replaced. If a line marked - was to stay, put it back.\n");
    return 0;
}

/* The ending of the line that holds `at`, or of the one before if that has none. */
static const char *local_ending(struct span file, const char *at)
{
    size_t offset = (size_t)(at - file.bytes);
    const char *newline =
        memchr(at, '\n', file.length - offset) ?: memrchr(file.bytes, '\n', offset);
    return newline && newline > file.bytes && newline[-1] == '\r' ? "\r\n" : "\n";
}

static struct span without_ending(struct span line)
{
    if (line.length && line.bytes[line.length - 1] == '\n')
        line.length -= line.length > 1 && line.bytes[line.length - 2] == '\r' ? 2 : 1;
    return line;
}

/* Each new line takes the ending of the matched line that it stands in for. */
static struct span splice(struct span file, struct span match, struct span text)
{
    char *bytes = NULL;
    size_t length;
    FILE *out = surely(open_memstream(&bytes, &length));
    fwrite(file.bytes, 1, (size_t)(match.bytes - file.bytes), out);
    const char *ending = local_ending(file, match.bytes);
    for (struct span replaced = match; text.length;) {
        struct span line = span_line(text), bare = without_ending(line), old = span_line(replaced);
        size_t old_ending = old.length - without_ending(old).length;
        if (old_ending)
            ending = old_ending == 2 ? "\r\n" : "\n";
        fwrite(bare.bytes, 1, bare.length, out);
        if (bare.length < line.length)
            fputs(ending, out);
        text = span_from(text, line.length);
        replaced = span_from(replaced, old.length);
    }
    struct span rest = span_from(file, (size_t)(match.bytes - file.bytes) + match.length);
    fwrite(rest.bytes, 1, rest.length, out);
    fclose(out);
    return (struct span){ surely(bytes), length };
}

static int edit(rein_call *call, enum mode mode, const char *path, const char *old_text,
                const char *new_text)
{
    scoped(content) struct span before = { NULL, 0 };
    struct span match;
    if (load(call, path, &before) < 0)
        return -1;
    if (is_binary(before))
        return rein_fail(call, "%s is a binary file." NEXT "a tool that runs commands.", path);
    if (match_once(call, path, before, old_text, &match) < 0)
        return -1;
    scoped(content) struct span after = splice(before, match, span_of(new_text));
    if (span_equals(before, after))
        return rein_fail(
            call,
            "%s is unchanged: your new_text is the same as your old_text." NEXT
            "edit_file with the wrong text as old_text and the corrected text as new_text.",
            path);
    return change(call, mode, path, before, after);
}

REIN_TOOL(write_file, "read,write",
          "Create a file, or overwrite it so that all of its old content is lost. To change or add "
          "to a file, use edit_file.",
          REIN_WRITE_PATH(path, "The file."), REIN_STRING(content, "Its whole content."))
{
    return write_whole(call, APPLY, path, content);
}

static int preview_write(rein_call *call, const char *path, const char *content)
{
    return write_whole(call, PREVIEW, path, content);
}
REIN_PREVIEW(write_file, preview_write);

REIN_TOOL(edit_file, "read,write", "Replace one piece of a file that you have read.",
          REIN_WRITE_PATH(path, "The file."),
          REIN_STRING(old_text, "Text copied exactly from the file, where it occurs once.",
                      "minLength" : 1),
          REIN_STRING(new_text, "What replaces it. To add text, repeat old_text and add to it."))
{
    return edit(call, APPLY, path, old_text, new_text);
}

static int preview_edit(rein_call *call, const char *path, const char *old_text,
                        const char *new_text)
{
    return edit(call, PREVIEW, path, old_text, new_text);
}
REIN_PREVIEW(edit_file, preview_edit);
