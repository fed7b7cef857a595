/* .rein/ and git: the parts of a workspace that programs outside the sandbox act on. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/process.h"
#include "sandbox/state.h"

enum { POINTER_LIMIT = 8192 };

/* Only what exists can be mounted over, so an empty .rein/ stands in while any session runs. */
void workspace_reserve(struct sandbox *sandbox)
{
    scoped(memory) char *path = path_absolute(sandbox->plan.config->workspace, ".rein");
    for (int tries = 0; sandbox->placeholder < 0 && tries < 3; tries++) {
        mkdir(path, 0755);
        scoped(fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct stat status;
        if (fd >= 0 && flock(fd, LOCK_SH) == 0 && fstat(fd, &status) == 0 && status.st_nlink > 0)
            sandbox->placeholder = take_fd(&fd);
    }
}

void workspace_release(struct sandbox *sandbox, bool stays)
{
    /* It would send git to another folder for its config and hooks. */
    json_each(folder, sandbox->git_folders) {
        scoped(memory) char *planted = path_absolute(json_text(folder), "commondir");
        if (unlink(planted) == 0)
            event_notice(sandbox->plan.listener, "removed %s, which a tool had made", planted);
    }
    scoped(memory) char *path = path_absolute(sandbox->plan.config->workspace, ".rein");
    if (!stays && sandbox->placeholder >= 0 && flock(sandbox->placeholder, LOCK_EX | LOCK_NB) == 0)
        rmdir(path);
    drop_fd(&sandbox->placeholder);
}

/* The resolved path that a one-line file of git's names. */
static char *follow_pointer(const char *folder, const char *name, const char *prefix)
{
    struct error err;
    struct stat status;
    scoped(memory) char *file = path_absolute(folder, name);
    scoped(buffer) struct buffer text = { 0 };
    if (stat(file, &status) < 0 || !S_ISREG(status.st_mode) ||
        file_read(file, POINTER_LIMIT, &text, &err) < 0 || !text.length ||
        !text_starts(text.bytes, prefix))
        return NULL;
    text.bytes[strcspn(text.bytes, "\r\n")] = '\0';
    scoped(memory) char *target = path_absolute(folder, text.bytes + strlen(prefix));
    return realpath(target, NULL);
}

/* Anyone can write a .git file, so it counts only if the repository names this worktree too. */
char *workspace_git_home(const char *workspace)
{
    scoped(memory) char *own = follow_pointer(workspace, ".git", "gitdir: ");
    if (!own || path_within(own, workspace))
        return NULL;
    scoped(memory) char *back = follow_pointer(own, "gitdir", "");
    scoped(memory) char *expected = path_absolute(workspace, ".git");
    return text_is(back, expected) ? follow_pointer(own, "commondir", "") : NULL;
}

static void add_setting(struct buffer *out, const char *section, const char *key, const char *value)
{
    buffer_printf(out, "[%s]\n\t%s = \"", section, key);
    for (; *value; value++)
        buffer_printf(out, "%s%c", strchr("\\\"\n", *value) ? "\\" : "", *value);
    buffer_add_text(out, "\"\n");
}

/* The user's name and address, and nothing else of their git config: it may hold credentials. */
static void add_identity(struct sandbox *sandbox, struct buffer *out)
{
    struct error err;
    scoped(memory) char *git = trusted_program(&sandbox->view, "git");
    scoped(process_result) struct process_result result = { 0 };
    struct process process = {
        .argv = (const char *[]){ git, "config", "--get-regexp", "^user\\.(name|email)$", NULL },
        .folder = sandbox->plan.config->workspace,
        .seconds = 5,
    };
    if (!git || process_run(&process, &result, NULL, &err) < 0)
        return;
    for (char *rest = result.out.bytes, *line; (line = strsep(&rest, "\n"));) {
        const char *key = strsep(&line, " ");
        if (line)
            add_setting(out, "user", key + strlen("user."), line);
    }
}

void workspace_prepare_git(struct sandbox *sandbox)
{
    if (sandbox->git_ready)
        return;
    sandbox->git_ready = true;
    scoped(buffer) struct buffer text = { 0 };
    add_setting(&text, "include", "path", "/etc/gitconfig");
    add_setting(&text, "safe", "directory", sandbox->plan.config->workspace);
    add_identity(sandbox, &text);

    struct error err;
    if (sandbox->backend == BACKEND_BWRAP) { /* or `git clean` would fail on the placeholder */
        scoped(memory) char *ignored = sandbox_path(sandbox, "settings/gitignore");
        file_replace(ignored, "/.rein/\n", strlen("/.rein/\n"), 0600, &err);
        add_setting(&text, "core", "excludesFile", INSIDE_SETTINGS "/gitignore");
    }
    scoped(memory) char *path = sandbox_path(sandbox, "settings/gitconfig");
    if (file_replace(path, text.bytes, text.length, 0600, &err) < 0)
        event_notice(sandbox->plan.listener, "git will not know your name: %s", err.text);
}
