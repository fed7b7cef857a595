/* read_file: one page of a file of any size. */
#include "files.h"

#include <inttypes.h>

/* Where that line starts. A file with fewer lines gives its size, and `*line` says how far it got.
 */
static off_t find_line(rein_call *call, int fd, int64_t wanted, int64_t *line)
{
    static char block[1 << 16];
    off_t at = 0;
    ssize_t length;
    for (*line = 1; *line < wanted && !call->cancelled(call); at += length) {
        if ((length = pread(fd, block, sizeof block, at)) <= 0)
            break;
        for (char *next = block; (next = memchr(next, '\n', (size_t)(block + length - next)));) {
            next++;
            if (++*line == wanted)
                return at + (next - block);
        }
    }
    return at;
}

/* As many whole lines as fit a page. */
static size_t whole_lines(struct span text, int64_t limit, int64_t *count)
{
    size_t length = 0;
    for (*count = 0; *count < limit && length < text.length; ++*count) {
        size_t longer = length + span_line(span_from(text, length)).length;
        if (longer > PAGE_LIMIT)
            break;
        length = longer;
    }
    return length;
}

/* How to go on with a file that starts so, or NULL for text. */
static const char *why_not_text(struct span start)
{
    /* Some PDFs have no NUL, but their source tells a reader nothing. */
    if (start.length > 5 && memcmp(start.bytes, "%PDF-", 5) == 0)
        return ", a PDF." NEXT "load_skill if you have it, or to run `pdftotext -layout FILE -`.";
    if (start.length > 4 && memcmp(start.bytes, "PK\3\4", 4) == 0)
        return ", an Office file or a zip archive." NEXT
               "load_skill if you have it, or to unzip it.";
    return is_binary(start) ? "." NEXT "a tool that knows its format." : NULL;
}

REIN_TOOL(read_file, "read", "Read a text file, a page at a time.",
          REIN_READ_PATH(path, "The file."),
          REIN_INT(offset, "First line, from 1.", "default" : 1, "minimum" : 0),
          REIN_INT(limit, "Most lines.", "default" : 2000, "minimum" : 1),
          REIN_OPTIONAL(REIN_INT(skip, "Bytes to skip in a long line.", "minimum" : 0)))
{
    static char page[PAGE_LIMIT + 1]; /* the extra byte tells whether there is more */
    struct stat status;
    scoped(fd) int fd = open_regular(call, path, &status);
    if (fd < 0)
        return -1;
    ssize_t length = pread(fd, page, SNIFF_LENGTH, 0);
    if (length == 0)
        return rein_printf(call, "[empty file]\n");
    const char *cure = length > 0 ? why_not_text((struct span){ page, (size_t)length }) : NULL;
    if (cure)
        return rein_fail(call, "%s is a binary file of %jd bytes%s", path, (intmax_t)status.st_size,
                         cure);

    int64_t first, count;
    off_t start = find_line(call, fd, offset, &first);
    length = skip > status.st_size ? 0 : pread(fd, page, sizeof page, start + skip);
    if (length < 0)
        return rein_fail(call, "cannot read %s: %m", path);
    if (length == 0) {
        bool ends_line = start > 0 && pread(fd, page, 1, start - 1) == 1 && page[0] == '\n';
        return rein_fail(call,
                         "that is past the end of %s, which has %" PRId64 " lines." NEXT
                         "read_file with a lower offset, unless you have read them all.",
                         path, first - (ends_line && start == status.st_size));
    }

    size_t shown = whole_lines((struct span){ page, (size_t)length }, limit, &count);
    if (count == 0) {
        for (shown = PAGE_LIMIT; shown > PAGE_LIMIT - 3 && is_inside_character(page[shown]);)
            shown--;
        call->write(call, REIN_STDOUT, page, shown);
        return rein_printf(call, "\n[the line goes on: use offset=%" PRId64 ", skip=%" PRId64 "]\n",
                           first, skip + (int64_t)shown);
    }
    call->write(call, REIN_STDOUT, page, shown);
    if (shown < (size_t)length)
        rein_printf(call, "[the file goes on: use offset=%" PRId64 "]\n", first + count);
    return 0;
}
