/* What the model is told of a session's inputs. */
#include <fts.h>
#include <sys/stat.h>

#include "api/source.h"
#include "sources/size.h"

enum { NAMED_FILES = 50 };

static int by_name(const FTSENT **a, const FTSENT **b)
{
    /* Files first, so that a large folder cannot crowd out a file that was given beside it. */
    int order = ((*a)->fts_info == FTS_D) - ((*b)->fts_info == FTS_D);
    return order ?: strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* A name could hold a newline and pass for more of the prompt, so an odd one is quoted. */
static void add_path(struct buffer *out, const char *shown_as, const char *rest)
{
    scoped(memory) char *path = text_format("%s%s", shown_as, rest);
    scoped(json) json_object *quoted = json_new_text(path);
    const char *text = json_dump(quoted);
    buffer_add_text(out, strchr(text, '\\') ? text : json_text(quoted));
}

char *inputs_describe(const char *folder, const char *shown_as)
{
    char *roots[] = { (char *)folder, NULL };
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return NULL;
    struct buffer out = {};
    size_t count = 0;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_F || ++count > NAMED_FILES)
            continue;
        if (count == 1)
            buffer_add_text(&out, "Input files (read-only):");
        buffer_add_text(&out, "\n- ");
        add_path(&out, shown_as, entry->fts_path + strlen(folder));
        buffer_printf(&out, " (%s)", size_text(entry->fts_statp->st_size).text);
    }
    fts_close(walk);
    if (count > NAMED_FILES)
        buffer_printf(&out, "\n- and %zu more under %s", count - NAMED_FILES, shown_as);
    return out.bytes;
}
