/* Which of the host's own files tools may see. */
#include <fts.h>
#include <sys/stat.h>

#include "api/places.h"
#include "base/file.h"
#include "sandbox/state.h"

static const char *const system_folders[] = { "/usr",   "/bin",   "/sbin",     "/lib",
                                              "/lib32", "/lib64", "/libx32",   "/etc",
                                              "/opt",   "/sys",   "/nix/store" };

bool paths_cover(json_object *folders, const char *path)
{
    json_each(folder, folders)
        if (path_within(path, json_text(folder)))
            return true;
    return false;
}

static void add_existing(json_object *paths, const char *base, const char *relative)
{
    scoped(memory) char *path = path_absolute(base, relative);
    if (file_exists(path) && !paths_cover(paths, path))
        json_push(paths, path);
}

static void add_resolved(json_object *paths, const char *path)
{
    scoped(memory) char *resolved = realpath(path, NULL) ?: text_copy(path);
    json_push(paths, resolved);
}

static bool has(const char *folder, const char *name)
{
    scoped(memory) char *path = path_absolute(folder, name);
    return file_exists(path);
}

/* Version managers clone themselves into dot folders; any other clone is somebody's project. */
static bool is_toolchain(const char *folder)
{
    return (has(folder, "lib") || has(folder, "versions") || has(folder, "installs")) &&
           (!has(folder, ".git") || strrchr(folder, '/')[1] == '.');
}

static void add_toolchain(json_object *system, const char *bin, const char *workspace)
{
    const char *home = home_folder();
    scoped(memory) char *root = path_parent(bin), *local = path_absolute(home, ".local");
    if (path_within(bin, workspace) || path_within(home, bin) || path_within(workspace, bin) ||
        path_within("/tmp", bin))
        return;
    if (text_is(root, local)) {
        add_existing(system, local, "lib");
        add_existing(system, local, "pipx");
        add_existing(system, local, "share/pipx");
        add_existing(system, local, "share/uv");
    } else if (!path_within(home, root) && !path_within(workspace, root) && is_toolchain(root)) {
        add_existing(system, root, ".");
    } else if (text_ends(root, "/.cargo")) {
        add_existing(system, root, "../.rustup");
    }
    add_existing(system, bin, ".");
}

/* Root loses its capabilities in the sandbox, but still owns /etc/shadow and the host's keys. */
static void hide_private_settings(json_object *hidden)
{
    FTS *walk = fts_open((char *[]){ "/etc", NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if ((entry->fts_info != FTS_F && entry->fts_info != FTS_D) ||
            entry->fts_statp->st_mode & S_IROTH)
            continue;
        json_push(hidden, entry->fts_path);
        fts_set(walk, entry, FTS_SKIP);
    }
    if (walk)
        fts_close(walk);
}

json_object *layout_system(const char *workspace)
{
    json_object *system = json_object_new_array();
    for (size_t i = 0; i < countof(system_folders); i++)
        add_existing(system, "/", system_folders[i]);
    scoped(memory) char *path = text_copy(getenv("PATH") ?: "");
    for (char *rest = path, *folder; (folder = strsep(&rest, ":"));) {
        scoped(memory) char *bin = *folder == '/' ? path_absolute("/", folder) : NULL;
        if (bin && !paths_cover(system, bin))
            add_toolchain(system, bin, workspace);
    }
    scoped(memory) char *resolver = realpath("/etc/resolv.conf", NULL);
    if (resolver)
        add_existing(system, "/", resolver);
    return system;
}

void layout_make(struct layout *layout, const struct sandbox_plan *plan)
{
    *layout = (struct layout){ layout_system(plan->config->workspace), json_object_new_array(),
                               json_object_new_array() };
    scoped(memory) char *state = place_state("."), *settings = place_config(".");
    add_resolved(layout->hidden, state);
    add_resolved(layout->hidden, settings);
    add_existing(layout->hidden, "/", ADMIN_FOLDER);
    if (geteuid() == 0)
        hide_private_settings(layout->hidden);

    const char *const installed[] = { "bin/rein", "libexec/rein", "lib/rein", "share/rein" };
    for (size_t i = 0; i < countof(installed); i++) {
        scoped(memory) char *part = place_installed(installed[i]);
        add_resolved(layout->frozen, part);
    }
    scoped(memory) char *cache = place_cache(".");
    add_resolved(layout->frozen, cache);
    for (size_t i = 0; i < plan->config->layer_count; i++)
        if (plan->config->layers[i].path)
            add_resolved(layout->frozen, plan->config->layers[i].path);
    json_each(file, plan->protected)
        add_resolved(layout->frozen, json_text(file));
}

void drop_layout(struct layout *layout)
{
    drop_json(&layout->system);
    drop_json(&layout->hidden);
    drop_json(&layout->frozen);
}

char *trusted_program(const struct view *view, const char *name)
{
    scoped(memory) char *path = text_copy(getenv("PATH") ?: "/usr/bin:/bin");
    for (char *rest = path, *folder; (folder = strsep(&rest, ":"));) {
        scoped(memory) char *resolved = *folder == '/' ? realpath(folder, NULL) : NULL;
        bool writable = false;
        for (size_t i = 0; resolved && i < view->count; i++)
            writable |=
                view->reaches[i].writable && path_within(resolved, view->reaches[i].outside);
        scoped(memory) char *program = resolved ? path_absolute(resolved, name) : NULL;
        if (program && !writable && access(program, X_OK) == 0)
            return take(program);
    }
    return NULL;
}
