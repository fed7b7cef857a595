#include "agent/changes.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/text.h"

struct survey {
    uint64_t fingerprint;
    struct timespec since;
    json_object *written;
    size_t limit;
};

static uint64_t mix(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3; /* FNV-1a */
    return hash;
}

static void note(struct survey *survey, const char *path, const struct stat *status)
{
    const struct timespec *at = &status->st_ctim, *since = &survey->since;
    uint64_t hash = mix(0xcbf29ce484222325, path, strlen(path));
    survey->fingerprint += mix(mix(hash, at, sizeof *at), &status->st_size, sizeof status->st_size);
    bool is_newer =
        at->tv_sec > since->tv_sec || (at->tv_sec == since->tv_sec && at->tv_nsec > since->tv_nsec);
    if (is_newer && json_count(survey->written) < survey->limit)
        json_push(survey->written, path);
}

static void walk(struct survey *survey, const char *workspace)
{
    FTS *tree = fts_open((char *[]){ (char *)workspace, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && text_is(entry->fts_name, ".git"))
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            note(survey, entry->fts_path + strlen(workspace) + (workspace[1] != 0),
                 entry->fts_statp);
    }
    fts_close(tree);
}

uint64_t workspace_fingerprint(const char *workspace)
{
    struct survey survey = { 0 };
    walk(&survey, workspace);
    return survey.fingerprint;
}

json_object *workspace_written_since(const char *workspace, struct timespec since, size_t limit)
{
    struct survey survey = { .since = since, .written = json_object_new_array(), .limit = limit };
    walk(&survey, workspace);
    return survey.written;
}
