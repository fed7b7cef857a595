#include "sandbox/confinement.h"

#include <dirent.h>

#include "api/frame.h"
#include "sandbox/host/confine.h"
#include "sandbox/supervisor/protocol.h"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

bool confinement_has_network(const struct config *config, const struct grants *grants)
{
    return (grants->network && grants->effects & (EFFECT_NETWORK | EFFECT_EXEC)) ||
           (config->commands_have_network && grants->effects & EFFECT_EXEC);
}

int confinement_counted_processes(const struct setup *setup)
{
    bool kernel_counts =
        provides(setup, PROVIDES_PROCESS_LIMIT) && geteuid() != 0; /* root is exempt */
    return kernel_counts ? 0 : (int)setup->plan->config->limits.processes;
}

static void pass_variable(json_object *env, const char *name)
{
    if (getenv(name))
        json_set(env, name, getenv(name));
}

static json_object *variables(struct setup *setup, const struct grants *grants, bool in_image)
{
    const struct layout *layout = &setup->layout;
    bool mounted = provides(setup, PROVIDES_MOUNTS), runs = grants->effects & EFFECT_EXEC;
    json_object *env =
        json_make("PATH", USUAL_PATH, "LANG", "C.UTF-8", "HOME", in_image ? "/root" : home_folder(),
                  "REIN_INPUT", layout_folder(layout, "input", mounted), "REIN_SESSION_DIR",
                  layout_folder(layout, "storage", mounted));
    if (in_image) {
        json_update(env, setup->image.env);
        if (!runs) /* iconv's modules must be those of this machine's libc */
            json_set(env, "GCONV_PATH", INSIDE_LIBRARIES "/gconv");
    } else {
        const char *const passed[] = { "PATH", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME" };
        for (size_t i = 0; i < countof(passed); i++)
            pass_variable(env, passed[i]);
    }
    if (provides(setup, PROVIDES_SESSION_HOME)) {
        scoped(memory) char *rustup = path_absolute(home_folder(), ".rustup");
        json_set(env, "HOME", layout->home);
        json_set(env, "TMPDIR", layout->tmp);
        if (strings_contain(&layout->system, rustup))
            json_set(env, "RUSTUP_HOME", rustup);
    }
    if (runs && provides(setup, PROVIDES_CONFINEMENT)) {
        workspace_prepare_git(&setup->workspace, mounted);
        scoped(memory) char *path =
            path_absolute(mounted ? INSIDE_SETTINGS : layout->settings, "gitconfig");
        json_set(env, "GIT_CONFIG_SYSTEM", path);
    }
    json_update(env, setup->settings.env);
    each_string(name, grants->env)
        pass_variable(env, name);
    return env;
}

/* Landlock only adds rights, so to leave a hole in a folder is to grant all that is beside it. */
static void grant_around(struct strings *paths, const char *path, const struct strings *holes)
{
    if (strings_contain(holes, path))
        return;
    bool has_hole = false;
    each_string(hole, *holes)
        has_hole |= path_within(hole, path) && file_exists(hole);
    DIR *folder = has_hole ? opendir(path) : NULL;
    if (!has_hole)
        strings_add(paths, path);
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

static void grant_paths(const struct setup *setup, const struct host_needs *needs,
                        struct confinement *confinement)
{
    const struct layout *layout = &setup->layout;
    struct strings *read = &confinement->read, *write = &confinement->write;
    bool mounted = provides(setup, PROVIDES_MOUNTS);
    bool reads = needs->grants->effects & (EFFECT_READ | EFFECT_WRITE);
    bool writes = needs->grants->effects & EFFECT_WRITE && !needs->preview;
    const struct strings none = { 0 }, *unmasked = mounted ? &none : &layout->hidden;

    scoped(strings) struct strings holes = { 0 };
    each_string(path, *unmasked)
        strings_add(&holes, path);
    if (!reads)
        strings_add(&holes, setup->plan->config->workspace);
    each_string(folder, layout->system)
        grant_around(read, folder, &holes);
    add_texts(read, "/proc", "/dev/random", "/dev/urandom",
              mounted ? "/run/rein" : layout->settings);
    add_texts(write, "/dev/null", "/dev/zero", "/dev/full", "/dev/tty");

    /* The mounts already say what may be written, and hold nothing that is another's. */
    if (mounted && reads)
        add_texts(writes ? write : read, "/");
    else if (reads)
        add_texts(writes ? write : read, layout->home, layout->tmp);
    for (size_t i = 0; i < layout->view->count; i++) {
        const struct reach *reach = &layout->view->reaches[i];
        bool is_own = reach->plugin != NULL;
        if (!reach_is_for(reach, needs->plugin) || (!reads && !is_own))
            continue;
        bool writable = reach->writable && (writes || (is_own && !needs->preview));
        grant_around(writable ? write : read, mounted ? reach->inside : reach->outside, unmasked);
    }
}

static void refuse(const struct setup *setup, const struct host_needs *needs, bool *refused)
{
    bool mounted = provides(setup, PROVIDES_MOUNTS);
    bool network = confinement_has_network(setup->plan->config, needs->grants);
    bool runs = needs->grants->effects & EFFECT_EXEC;
    bool writes = needs->grants->effects & EFFECT_WRITE || needs->grants->write.count;
    refused[REFUSE_SOCKETS] = !network && !(runs && mounted);
    refused[REFUSE_UNIX] = refused[REFUSE_SIGNALS] = !mounted;
    refused[REFUSE_ABSTRACT] = network;
    refused[REFUSE_PROGRAMS] = !runs;
    refused[REFUSE_METADATA] = !writes || needs->preview;
}

/* A kept environment may run an older rein-host, so these keys stay. */
static json_object *frame_of(const struct confinement *confinement)
{
    json_object *limits = json_make("data", confinement->data_bytes, "file",
                                    confinement->file_bytes, "processes", confinement->processes);
    json_object *frame = json_make("env", json_object_get(confinement->env), "folder",
                                   confinement->folder, "limits", limits);
    if (!confinement->restricted)
        return frame;
    json_set(frame, "read", strings_to_json(&confinement->read));
    json_set(frame, "write", strings_to_json(&confinement->write));
    json_set(frame, "refuse", json_object_new_array());
    for (int i = 0; i < REFUSAL_COUNT; i++)
        if (confinement->refused[i])
            json_push(json_get(frame, "refuse"), refusal_names[i]);
    return frame;
}

/* The host runs itself again: confined, with no variables and away from the workspace. */
static void send_preload(const struct confinement *whole, const char *library, int stream)
{
    struct confinement first = { .restricted = whole->restricted,
                                 .read = whole->read,
                                 .write = whole->write };
    memcpy(first.refused, whole->refused, sizeof first.refused);
    first.refused[REFUSE_PROGRAMS] = false;
    json_object *frame = frame_of(&first);
    if (first.restricted)
        json_push(json_get(frame, "read"), "/proc/self/exe");
    frame_send_json(stream, FRAME_CONFINE, frame);
    frame_send_json(stream, FRAME_PRELOAD, json_new_text(library));
}

void confinement_send(struct setup *setup, const struct host_needs *needs, bool in_image,
                      bool terminal, int stream)
{
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
    bool instrumented = true;
#else
    bool instrumented = setup->plan->debugger;
#endif
    const struct config *config = setup->plan->config;
    scoped(confinement) struct confinement confinement = {
        .env = variables(setup, needs->grants, in_image),
        .folder = config->workspace,
        .data_bytes = instrumented ? 0 : config->limits.memory_mb << 20,
        .file_bytes = config->limits.file_mb << 20,
        .processes = confinement_counted_processes(setup) ? 0 : config->limits.processes,
        .restricted = provides(setup, PROVIDES_CONFINEMENT),
    };
    if (terminal)
        json_set(confinement.env, "TERM", getenv("TERM"));
    if (confinement.restricted) {
        grant_paths(setup, needs, &confinement);
        refuse(setup, needs, confinement.refused);
    }
    if (needs->preload)
        send_preload(&confinement, needs->preload, stream);
    frame_send_json(stream, FRAME_CONFINE, frame_of(&confinement));
}
