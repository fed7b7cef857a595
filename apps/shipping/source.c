#include "shipping/source.h"

#include "base/file.h"
#include "net/http.h"

enum { TEXT_LIMIT = 900 };

/* As in https://host/path and git@host:path. */
static bool is_remote(const char *text)
{
    return text[strcspn(text, ":/")] == ':';
}

int source_parse(struct source *source, const char *text, const char *base, struct error *err)
{
    if (strlen(text) > TEXT_LIMIT || strpbrk(text, "\n\t"))
        return fail_usage(err, "a source is one line of up to %d bytes; correct it", TEXT_LIMIT);
    source->place = path_absolute(base, text);
    scoped(memory) char *unfolded = text_format("%s/%s", *text == '/' ? "" : base, text);
    if (*text && access(strchr(text, '#') ? unfolded : source->place, F_OK) == 0)
        return 0;
    scoped(memory) char *copy = text_copy(text + (text_starts(text, "git+") ? strlen("git+") : 0));
    char *rest = strrchr(copy, '#');
    if (!rest && is_remote(copy))
        return fail_usage(err, "a git URL needs a revision: URL#TAG, URL#BRANCH, URL#COMMIT or "
                               "URL#REVISION:FOLDER. An archive must be downloaded first");
    if (!rest)
        return fail_usage(err, "there is no %s; name a file, a folder or a git URL#REVISION",
                          *text ? source->place : "source");
    *rest++ = '\0';
    free(source->place);
    source->place = is_remote(copy) ? text_copy(copy) : path_absolute(base, copy);
    source->revision = text_copy(strsep(&rest, ":"));
    source->folder = rest && *rest ? text_copy(rest) : NULL;
    if (!*source->revision || strchr("-+", *source->revision) || strpbrk(source->revision, "*^ "))
        return fail_usage(err,
                          "`%s` is no revision; give a tag, a branch or a whole commit after #",
                          source->revision);
    return 0;
}

void drop_source(struct source *source)
{
    free(source->place);
    free(source->revision);
    free(source->folder);
}

char *source_text(const struct source *source, const char *workspace)
{
    const char *place = source->place;
    scoped(memory) char *shown = text_starts(place, "http") && strstr(place, "://")
                                     ? url_show(place)
                                 : workspace && path_within(place, workspace)
                                     ? text_format("..%s", place + strlen(workspace))
                                     : text_copy(place);
    if (!source->revision)
        return take(shown);
    return text_format("%s#%s%s%s", shown, source->revision, source->folder ? ":" : "",
                       source->folder ?: "");
}
