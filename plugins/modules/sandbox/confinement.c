/* From a host's effects and grants to what rein-host asks of the kernel. */
#include <dirent.h>

#include "api/places.h"
#include "base/file.h"
#include "sandbox/state.h"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static void pass_variable(json_object *env, const char *name)
{
    if (getenv(name))
        json_set(env, name, getenv(name));
}

static json_object *environment(struct sandbox *sandbox, const struct host_needs *needs,
                                bool in_image)
{
    bool mounted = sandbox->backend == BACKEND_BWRAP;
    json_object *env =
        json_make("PATH", USUAL_PATH, "LANG", "C.UTF-8", "HOME", in_image ? "/root" : home_folder(),
                  "REIN_INPUT", json_string(sandbox->folders, "input"), "REIN_SESSION_DIR",
                  json_string(sandbox->folders, "storage"));
    if (in_image) {
        json_update(env, sandbox->image.env);
        if (!(needs->grants->effects &
              EFFECT_EXEC)) /* iconv's modules must be those of the host's libc */
            json_set(env, "GCONV_PATH", INSIDE_LIBRARIES "/gconv");
    } else {
        const char *const passed[] = { "PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME" };
        for (size_t i = 0; i < countof(passed); i++)
            pass_variable(env, passed[i]);
    }
    if (sandbox->backend == BACKEND_LANDLOCK) {
        scoped(memory) char *home = sandbox_path(sandbox, "home"),
                            *tmp = sandbox_path(sandbox, "tmp");
        scoped(memory) char *rustup = path_absolute(home_folder(), ".rustup");
        json_set(env, "HOME", home);
        json_set(env, "TMPDIR", tmp);
        if (json_contains(sandbox->layout.system, rustup))
            json_set(env, "RUSTUP_HOME", rustup);
    }
    if (needs->grants->effects & EFFECT_EXEC && sandbox->backend != BACKEND_NONE) {
        workspace_prepare_git(sandbox);
        scoped(memory) char *settings = sandbox_path(sandbox, "settings/gitconfig");
        json_set(env, "GIT_CONFIG_SYSTEM", mounted ? INSIDE_SETTINGS "/gitconfig" : settings);
    }
    json_update(env, json_dig(sandbox->plan.config->written, "sandbox", "env"));
    each_string(name, needs->grants->env)
        pass_variable(env, name);
    return env;
}

/* Landlock only adds rights, so to leave a hole in a folder is to grant all that is beside it. */
static void grant_around(json_object *paths, const char *path, json_object *holes)
{
    if (json_contains(holes, path))
        return;
    bool has_hole = false;
    json_each(hole, holes)
        has_hole |= path_within(json_text(hole), path) && file_exists(json_text(hole));
    DIR *folder = has_hole ? opendir(path) : NULL;
    if (!has_hole)
        json_push(paths, json_object_new_string(path));
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_type == DT_LNK || text_is(entry->d_name, ".") || text_is(entry->d_name, ".."))
            continue;
        scoped(memory) char *child =
            text_format("%s/%s", text_is(path, "/") ? "" : path, entry->d_name);
        grant_around(paths, child, holes);
    }
    if (folder)
        closedir(folder);
}

static void grant_system(const struct sandbox *sandbox, bool sees_workspace, json_object *read)
{
    bool mounted = sandbox->backend == BACKEND_BWRAP;
    scoped(json) json_object *holes =
        mounted ? json_object_new_array() : json_copy(sandbox->layout.hidden);
    if (!sees_workspace)
        json_push(holes, sandbox->plan.config->workspace);
    json_each(folder, sandbox->layout.system)
        grant_around(read, json_text(folder), holes);
    scoped(memory) char *settings = sandbox_path(sandbox, "settings");
    json_push_texts(read, "/proc", "/dev/random", "/dev/urandom", mounted ? "/run/rein" : settings);
}

static void grant_paths(struct sandbox *sandbox, const struct host_needs *needs,
                        json_object *confinement)
{
    bool mounted = sandbox->backend == BACKEND_BWRAP;
    bool reads = needs->grants->effects & (EFFECT_READ | EFFECT_WRITE);
    bool writes = needs->grants->effects & EFFECT_WRITE && !needs->preview;
    json_object *read = json_object_new_array(), *write = json_object_new_array();
    json_set(confinement, "read", read);
    json_set(confinement, "write", write);
    json_push_texts(write, "/dev/null", "/dev/zero", "/dev/full", "/dev/tty");
    grant_system(sandbox, reads, read);

    /* The mounts already say what may be written, and hold nothing that is another's. */
    if (mounted && reads) {
        json_push(writes ? write : read, "/");
    } else if (reads) {
        scoped(memory) char *home = sandbox_path(sandbox, "home"),
                            *tmp = sandbox_path(sandbox, "tmp");
        json_push_texts(writes ? write : read, home, tmp);
    }
    for (size_t i = 0; i < sandbox->view.count; i++) {
        const struct reach *reach = &sandbox->view.reaches[i];
        bool is_own = reach->plugin != NULL;
        if (!reach_is_for(reach, needs->plugin) || (!reads && !is_own))
            continue;
        bool writable = reach->writable && (writes || (is_own && !needs->preview));
        grant_around(writable ? write : read, mounted ? reach->inside : reach->outside,
                     mounted ? NULL : sandbox->layout.hidden);
    }
}

static json_object *refusals(const struct sandbox *sandbox, const struct host_needs *needs,
                             bool network)
{
    bool mounted = sandbox->backend == BACKEND_BWRAP;
    bool runs = needs->grants->effects & EFFECT_EXEC;
    bool writes = needs->grants->effects & EFFECT_WRITE || needs->grants->write.count;
    json_object *refused = json_object_new_array();
    if (!network && !(runs && mounted))
        json_push(refused, "sockets");
    if (!mounted)
        json_push_texts(refused, "unix", "signals");
    if (network)
        json_push(refused, "abstract");
    if (!runs)
        json_push(refused, "programs");
    if (!writes || needs->preview)
        json_push(refused, "metadata");
    return refused;
}

json_object *confinement_make(struct sandbox *sandbox, const struct host_needs *needs,
                              bool in_image, bool network)
{
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    bool instrumented = true;
#else
    bool instrumented = sandbox->plan.debugger;
#endif
    json_object *limits =
        json_make("data", instrumented ? 0 : sandbox_limit(sandbox, "memory_mb") << 20, "file",
                  sandbox_limit(sandbox, "file_mb") << 20, "processes",
                  sandbox_process_watch(sandbox) ? 0 : sandbox_limit(sandbox, "processes"));
    json_object *confinement =
        json_make("env", environment(sandbox, needs, in_image), "folder",
                  json_object_new_string(sandbox->plan.config->workspace), "limits", limits);
    if (sandbox->backend != BACKEND_NONE) {
        grant_paths(sandbox, needs, confinement);
        json_set(confinement, "refuse", refusals(sandbox, needs, network));
    }
    return confinement;
}

json_object *confinement_for_restart(json_object *whole)
{
    json_object *read = json_copy(json_get(whole, "read"));
    json_object *refused = json_object_new_array();
    if (read)
        json_push(read, "/proc/self/exe");
    json_each(what, json_get(whole, "refuse"))
        if (!text_is(json_text(what), "programs"))
            json_push(refused, json_object_get(what));
    return json_make("read", read, "write", json_copy(json_get(whole, "write")), "refuse", refused);
}
