/* grep: a compiled pattern over whole blocks, so that lines without a match cost nothing. */
#include "ignore.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { BLOCK_SIZE = 1 << 20, LINE_SHOWN = 300 };

#define NO_MATCHES "[no line matches; try a simpler pattern, ls for names of files, or read_file]\n"

struct search {
    rein_call *call;
    pcre2_code *pattern;
    pcre2_match_data *match;
    struct ignores ignores;
    char path[PATH_MAX]; /* absolute, of the file or folder in hand */
    size_t root_length;
    const char *root_shown; /* stands in for that much of the path */
    size_t shown, failures;
};

static void drop_search(struct search *search)
{
    pcre2_match_data_free(search->match);
    pcre2_code_free(search->pattern);
    drop_ignores(&search->ignores);
}

static bool is_over(const struct search *search)
{
    return search->shown >= PAGE_LIMIT || search->call->cancelled(search->call);
}

static const char *find(struct search *search, const char *from, const char *to)
{
    int status = pcre2_match(search->pattern, (PCRE2_SPTR)from, (size_t)(to - from), 0, 0,
                             search->match, NULL);
    search->failures += status < PCRE2_ERROR_NOMATCH;
    return status < 0 ? NULL : from + pcre2_get_ovector_pointer(search->match)[0];
}

static void show_match(struct search *search, size_t number, const char *line, const char *end,
                       const char *match)
{
    const char *from = line, *to = end;
    if (end - line > LINE_SHOWN) {
        from = match - line > LINE_SHOWN / 3 ? match - LINE_SHOWN / 3 : line;
        to = end - from > LINE_SHOWN ? from + LINE_SHOWN : end;
        while (from < match && is_inside_character(*from))
            from++;
        while (to < end && to > match && is_inside_character(*to))
            to--;
    }
    const char *rest = search->path + search->root_length;
    rest += !*search->root_shown && *rest == '/';
    rein_printf(search->call, "%s%s:%zu:%s%.*s%s\n", search->root_shown, rest, number,
                from > line ? "…" : "", (int)(to - from), from, to < end ? "…" : "");
    search->shown += strlen(search->root_shown) + strlen(rest) + (size_t)(to - from) + 16;
}

/* Gives how far it counted lines into `*number`. */
static const char *search_block(struct search *search, const char *from, const char *to,
                                size_t *number)
{
    const char *counted = from;
    for (const char *match; from < to && search->shown < PAGE_LIMIT;) {
        if (!(match = find(search, from, to)) || (match == to && to[-1] == '\n'))
            break;
        const char *before = memrchr(from, '\n', (size_t)(match - from));
        const char *line = before ? before + 1 : from;
        const char *end = memchr(match, '\n', (size_t)(to - match)) ?: to;
        from = end + 1;
        end -= end > line && end[-1] == '\r';
        /* A pattern such as `a\sb` may have matched across lines. */
        if (!(match = find(search, line, end)))
            continue;
        *number += count_newlines(counted, line);
        counted = line;
        show_match(search, *number, line, end, match);
    }
    return counted;
}

static void search_file(struct search *search, int fd)
{
    static char block[BLOCK_SIZE];
    size_t number = 1;
    for (off_t at = 0; !is_over(search);) {
        ssize_t length = pread(fd, block, sizeof block, at);
        if (length <= 0 || (at == 0 && is_binary((struct span){ block, (size_t)length })))
            return;
        bool is_last = length < BLOCK_SIZE;
        const char *newline = is_last ? NULL : memrchr(block, '\n', (size_t)length);
        const char *end = newline ? newline + 1 : block + length;
        const char *start = block + (at == 0 && length >= 3 && !memcmp(block, "\uFEFF", 3) ? 3 : 0);
        const char *counted = search_block(search, start, end, &number);
        if (is_last)
            return;
        number += count_newlines(counted, end);
        at += end - block;
    }
}

static void search_folder(struct search *search, int folder);

static void search_entry(struct search *search, int folder, const struct dirent *entry)
{
    struct stat status = { .st_mode = DTTOIF(entry->d_type) };
    if (entry->d_type == DT_UNKNOWN)
        fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
    bool is_folder = S_ISDIR(status.st_mode);
    if ((!is_folder && !S_ISREG(status.st_mode)) ||
        is_ignored(&search->ignores, search->path, is_folder))
        return;
    scoped(fd) int fd = openat(folder, entry->d_name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        search->failures++;
    else if (is_folder)
        search_folder(search, fd);
    else
        search_file(search, fd);
}

static void search_folder(struct search *search, int folder)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder, ".", &entries, NULL, alphasort);
    size_t length = strlen(search->path), inherited = search->ignores.count;
    ignores_enter(&search->ignores, search->path);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        size_t room = sizeof search->path - length;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !is_over(search) &&
            (size_t)snprintf(search->path + length, room, "/%s", name) < room)
            search_entry(search, folder, entries[i]);
        free(entries[i]);
    }
    free(entries);
    search->path[length] = 0;
    ignores_leave(&search->ignores, inherited);
}

static int compile(struct search *search, const char *pattern)
{
    int fault;
    size_t column;
    pcre2_compile_context *context = surely(pcre2_compile_context_create(NULL));
    pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF);
    search->pattern = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                    PCRE2_MULTILINE | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &fault,
                                    &column, context);
    pcre2_compile_context_free(context);
    if (!search->pattern) {
        PCRE2_UCHAR cause[256];
        pcre2_get_error_message(fault, cause, sizeof cause);
        return rein_fail(search->call,
                         "bad pattern at column %zu: %s." NEXT
                         "grep with \\ before each bracket or sign that you mean literally.",
                         column, (char *)cause);
    }
    pcre2_jit_compile(search->pattern, PCRE2_JIT_COMPLETE);
    search->match = surely(pcre2_match_data_create(1, NULL));
    return 0;
}

REIN_TOOL(grep, "read",
          "Find lines inside files, leaving out binaries and what git ignores. For names of files, "
          "use ls.",
          REIN_STRING(pattern, "A Perl-style regular expression."),
          REIN_READ_PATH(path, "A file or folder.", "default"
                         : "."))
{
    scoped(search) struct search search = { .call = call };
    if (compile(&search, pattern) < 0)
        return -1;
    if (!realpath(path, search.path))
        return report_missing(call, path);
    size_t length = strlen(path);
    scoped(memory) char *bare = surely(strndup(path, length - (path[length - 1] == '/')));
    search.root_length = strlen(search.path);
    search.root_shown = strcmp(bare, ".") == 0 ? "" : bare;

    scoped(fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        ignores_inherit(&search.ignores, search.path);
        search_folder(&search, fd);
    } else if ((fd = open_regular(call, path, &(struct stat){ 0 })) >= 0) {
        search_file(&search, fd);
    } else {
        return -1;
    }
    if (search.shown >= PAGE_LIMIT)
        rein_printf(call, "[there may be more: narrow the pattern or the path]\n");
    if (!search.shown)
        rein_printf(call, NO_MATCHES);
    if (search.failures)
        rein_printf(call, "[%zu files could not be searched]\n", search.failures);
    return 0;
}
