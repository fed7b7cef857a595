/* Folders that a plugin's entry shares with all tools: local ones, and cached copies of others. */
#include "api/places.h"
#include "api/source.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "sources/s3.h"

enum { GIT_SECONDS = 300 };

static char *cache_path(const char *identity)
{
    scoped(memory) char *name =
        text_format("shared/%.32s", sha256_of(identity, strlen(identity)).hex);
    return place_cache(name);
}

static int run_git(const char *folder, const char *const *argv, struct cancel *cancel,
                   struct error *err)
{
    scoped(process_result) struct process_result result = { 0 };
    if (process_run(&(struct process){ argv, .folder = folder, .seconds = GIT_SECONDS }, &result,
                    cancel, err) < 0)
        return -1;
    return result.status ? fail(err, "git: %.*s", (int)strcspn(buffer_text(&result.errors), "\n"),
                                buffer_text(&result.errors))
                         : 0;
}

static int check_out(const char *url, const char *revision, const char *to, struct cancel *cancel,
                     struct error *err)
{
    scoped(memory) char *partial = text_format("%s.%d", to, gettid()),
                        *git = path_absolute(partial, ".git");
    const char *const steps[][10] = {
        { "git", "--git-dir=.git", "--work-tree=.", "init", "-q" },
        { "git", "--git-dir=.git", "fetch", "-q", "--depth=1", "--", url, revision },
        { "git", "--git-dir=.git", "--work-tree=.", "-c", "core.hooksPath=/dev/null", "checkout",
          "-q", "FETCH_HEAD" },
    };
    int status = folder_make(partial, err);
    for (size_t i = 0; i < countof(steps) && status == 0; i++)
        status = run_git(partial, steps[i], cancel, err);
    if (status == 0 && folder_remove(git, err) == 0)
        rename(partial, to); /* if another rein was quicker, its copy serves */
    folder_remove(partial, &(struct error){ 0 });
    return status;
}

/* URL#REVISION, or URL#REVISION:FOLDER. It is fetched once. */
static char *from_git(const char *source, struct cancel *cancel, struct error *err)
{
    scoped(memory) char *copy = text_copy(source);
    char *folder = copy, *url = strsep(&folder, "#"), *revision = strsep(&folder, ":");
    if (text_is_blank(revision) || strstr(folder ?: "", "..")) {
        error_set(err, FAULT_USAGE,
                  "pin it to a commit or a tag: URL#REVISION, or URL#REVISION:FOLDER");
        return NULL;
    }
    scoped(memory) char *identity = text_format("%s#%s", url, revision),
                        *cached = cache_path(identity);
    if (!file_exists(cached) && check_out(url + (text_starts(url, "git+") ? strlen("git+") : 0),
                                          revision, cached, cancel, err) < 0)
        return NULL;
    /* A link in the repository must not share some other folder of this machine. */
    scoped(memory) char *path = text_format("%s/%s", cached, folder ?: ""),
                        *root = realpath(cached, NULL), *resolved = realpath(path, NULL);
    if (root && resolved && path_within(resolved, root))
        return take(resolved);
    error_set(err, FAULT_FAILED, "that revision has no such folder");
    return NULL;
}

/* It is fetched again whenever its listing has changed. */
static char *from_s3(const struct config *config, const char *source,
                     const struct listener *listener, struct cancel *cancel, struct error *err)
{
    scoped(s3) struct s3 s3;
    scoped(json) json_object *objects =
        s3_open(&s3, config, source, listener, cancel, err) < 0 ? NULL : s3_find(&s3, err);
    scoped(memory) char *identity = text_format("%s %s", source, json_dump(objects)),
                        *cached = cache_path(identity);
    return objects && (file_exists(cached) || s3_download(&s3, objects, cached, err) == 0)
               ? take(cached)
               : NULL;
}

json_object *fetch_shared(const struct config *config, json_object *sources,
                          const struct listener *listener, struct cancel *cancel, struct error *err)
{
    scoped(json) json_object *folders = json_object_new_array();
    json_each(item, sources) {
        const char *source = json_text(item);
        scoped(memory) char *path = *source == '/' ? text_copy(source)
                                    : text_starts(source, S3_SCHEME)
                                        ? from_s3(config, source, listener, cancel, err)
                                        : from_git(source, cancel, err);
        scoped(memory) char *shown = url_show(source), *folder = path ? realpath(path, NULL) : NULL;
        if (!path)
            error_prefix(err, "%s is not shared: ", shown);
        if (!path && err->fault != FAULT_FAILED)
            return NULL;
        if (!path)
            event_notice(listener, "%s", err->text);
        if (folder && !json_contains(folders, folder))
            json_push(folders, folder);
    }
    return take(folders);
}
