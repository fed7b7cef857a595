/* Mounts that hide or freeze single paths inside what is otherwise granted. */
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "api/places.h"
#include "base/file.h"
#include "sandbox/state.h"

enum { MASK_LIMIT = 1000, WALK_LIMIT = 500000 };

struct masks {
    struct sandbox *sandbox;
    json_object *mounts;
    json_object *pinned; /* a set */
    const struct reach *reach;
    size_t count, visited;
};

void mount_add(json_object *mounts, const char *flag, const char *from, const char *to)
{
    json_object *mount = json_list_of(json_of(flag));
    /* As bytes: a file's name need not be UTF-8. */
    json_push(mount, from ? json_object_new_string(from) : NULL);
    json_push(mount, json_object_new_string(to));
    json_push(mounts, mount);
}

static void cover(struct masks *masks, const char *flag, const char *from, const char *path)
{
    scoped(memory) char *inside = path_move(path, masks->reach->outside, masks->reach->inside);
    mount_add(masks->mounts, flag, from, inside);
    masks->count++;
}

/* A mount point cannot be renamed, so nothing can take the place of what lies under it. */
static void pin_folders_above(struct masks *masks, const char *path)
{
    scoped(memory) char *folder = path_parent(path);
    if (!masks->reach->writable || strlen(folder) <= strlen(masks->reach->outside) ||
        json_has(masks->pinned, folder))
        return;
    json_set(masks->pinned, folder, true);
    cover(masks, "--bind", folder, folder);
    pin_folders_above(masks, folder);
}

static void freeze(struct masks *masks, const char *path)
{
    struct stat status;
    if (!masks->reach->writable || lstat(path, &status) < 0 || S_ISLNK(status.st_mode))
        return;
    pin_folders_above(masks, path);
    cover(masks, "--ro-bind-try", path, path);
}

static void hide(struct masks *masks, const char *path, bool is_folder)
{
    scoped(memory) char *blank = is_folder ? sandbox_path(masks->sandbox, "empty")
                                           : place_installed("share/rein/hidden.txt");
    cover(masks, "--ro-bind", blank, path);
}

static void freeze_git_folder(struct masks *masks, const char *folder)
{
    scoped(memory) char *hooks = path_absolute(folder, "hooks");
    scoped(memory) char *common = path_absolute(folder, "commondir");
    if (!masks->reach->writable)
        return;
    if (!file_exists(common)) {
        mkdir(hooks, 0755);
        json_push(masks->sandbox->git_folders, folder);
    }
    const char *const names[] = { "hooks", "config", "config.worktree", "commondir", "gitdir" };
    for (size_t i = 0; i < countof(names); i++) {
        scoped(memory) char *path = path_absolute(folder, names[i]);
        freeze(masks, path);
    }
}

static bool is_git_folder(const char *path)
{
    scoped(memory) char *head = path_absolute(path, "HEAD");
    return file_exists(head);
}

/* Within git's own folders, go only where submodules and worktrees are kept. */
static bool visit_git(struct masks *masks, FTSENT *entry, bool is_folder)
{
    if (!is_folder) {
        if (text_is(entry->fts_name, ".git"))
            freeze(masks, entry->fts_path);
        return false;
    }
    enum { IN_GIT = 1, GIT_ROOT };
    if (entry->fts_parent->fts_number == GIT_ROOT && !text_is(entry->fts_name, "modules") &&
        !text_is(entry->fts_name, "worktrees"))
        return false;
    entry->fts_number = is_git_folder(entry->fts_path) ? GIT_ROOT : IN_GIT;
    if (entry->fts_number == GIT_ROOT)
        freeze_git_folder(masks, entry->fts_path);
    return true;
}

/* Gives whether to look inside it. */
static bool visit(struct masks *masks, FTSENT *entry, bool is_folder)
{
    const struct path_guard *guard = &masks->sandbox->plan.guard;
    const char *path = entry->fts_path;
    if (entry->fts_parent->fts_number || text_ends(path, "/.git") ||
        (entry->fts_level == 0 && text_ends(path, ".git")))
        return visit_git(masks, entry, is_folder);
    if (json_contains(masks->sandbox->layout.hidden, path))
        return false;

    unsigned denied = guard->denied ? guard->denied(guard->context, path, is_folder) : 0;
    if (denied & EFFECT_READ) {
        /* Unless the rule would find it under any folder, moving its folder would uncover it. */
        scoped(memory) char *moved = text_format("%s/-/%s", masks->reach->outside, entry->fts_name);
        if (!(guard->denied(guard->context, moved, is_folder) & EFFECT_READ))
            pin_folders_above(masks, path);
        hide(masks, path, is_folder);
        return false;
    }
    if (denied & EFFECT_WRITE)
        freeze(masks, path);
    return !text_is(entry->fts_name, "node_modules");
}

static bool is_over_limit(const struct masks *masks)
{
    return masks->count > MASK_LIMIT || masks->visited > WALK_LIMIT;
}

static void walk_grant(struct masks *masks)
{
    FTS *walk = fts_open((char *[]){ masks->reach->outside, NULL },
                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    for (FTSENT *entry; walk && !is_over_limit(masks) && (entry = fts_read(walk));) {
        bool is_folder = entry->fts_info == FTS_D;
        if (!is_folder && entry->fts_info != FTS_F && entry->fts_info != FTS_NSOK)
            continue;
        masks->visited++;
        size_t before = json_count(masks->mounts);
        if (!visit(masks, entry, is_folder))
            fts_set(walk, entry, FTS_SKIP);
        /* A mount would follow a link, and what it leads to is judged by its own name. */
        struct stat status;
        size_t after = json_count(masks->mounts);
        if (after > before && !is_folder &&
            (lstat(entry->fts_path, &status) < 0 || S_ISLNK(status.st_mode)))
            json_object_array_del_idx(masks->mounts, after - 1, 1);
    }
    if (walk)
        fts_close(walk);
}

static void guard_own_files(struct masks *masks)
{
    const struct layout *layout = &masks->sandbox->layout;
    json_each(file, layout->frozen)
        if (path_within(json_text(file), masks->reach->outside))
            freeze(masks, json_text(file));
    json_each(file, layout->hidden) {
        struct error err;
        struct stat status;
        const char *path = json_text(file);
        if (!path_within(path, masks->reach->outside))
            continue;
        if (masks->reach->writable && !file_exists(path))
            folder_make(path, &err); /* or a tool could */
        if (stat(path, &status) < 0)
            continue;
        pin_folders_above(masks, path);
        hide(masks, path, S_ISDIR(status.st_mode));
    }
}

int masks_add(struct sandbox *sandbox, const char *plugin, bool in_image, json_object *mounts,
              struct error *err)
{
    scoped(json) json_object *pinned = json_object_new_object();
    struct masks masks = { .sandbox = sandbox, .mounts = mounts, .pinned = pinned };
    json_each(folder, sandbox->layout.system) {
        char *path = (char *)json_text(folder);
        masks.reach = &(struct reach){ .inside = path, .outside = path };
        if (!in_image)
            guard_own_files(&masks);
    }
    for (size_t i = 0; i < sandbox->view.count; i++) {
        masks.reach = &sandbox->view.reaches[i];
        if (!reach_is_for(masks.reach, plugin) ||
            path_within(masks.reach->outside, sandbox->plan.folder))
            continue;
        guard_own_files(&masks);
        if (i == 0) {
            scoped(memory) char *own = path_absolute(masks.reach->outside, ".rein");
            freeze(&masks, own);
        }
        walk_grant(&masks);
    }
    if (!is_over_limit(&masks))
        return 0;

    fail(
        err,
        "the granted folders hold more than %d files, or more than %d that the policy denies, so "
        "the kernel backs the path rules only in part; deny whole folders, or work in a smaller one",
        WALK_LIMIT, MASK_LIMIT);
    if (sandbox->plan.require_path_rules)
        return -1;
    event_notice(sandbox->plan.listener, "%s", err->text);
    return 0;
}
