#include <poll.h>
#include <sys/file.h>

#include "api/frame.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/pipe.h"
#include "sandbox/relay.h"
#include "sandbox/state.h"

enum { SHORTEST_KEEP = 60, LONGEST_KEEP = 8 * 3600, SEND_SECONDS = 30 };

static const struct {
    const char *name, *mounted;
    bool writable;
} session_folders[] = {
    { "input", "/mnt/input", false },
    { "output", "/mnt/output", false },
    { "storage", "/mnt/session", true },
};

char *sandbox_path(const struct sandbox *sandbox, const char *name)
{
    return path_absolute(sandbox->plan.folder, name);
}

int64_t sandbox_limit(const struct sandbox *sandbox, const char *name)
{
    return json_int(json_get(sandbox->plan.config->written, "limits"), name, 0);
}

const struct view *sandbox_view(const struct sandbox *sandbox)
{
    return &sandbox->view;
}

static int read_settings(struct sandbox *sandbox, struct error *err)
{
    const struct config *config = sandbox->plan.config;
    const char *backend = json_text(json_dig(config->written, "sandbox", "backend"));
    sandbox->in_vm = text_is(backend, "microvm") && !sandbox->plan.debugger;
    sandbox->backend = text_is(backend, "none") || sandbox->plan.debugger ? BACKEND_NONE
                       : text_is(backend, "bwrap") || sandbox->in_vm      ? BACKEND_BWRAP
                       : text_is(backend, "landlock")                     ? BACKEND_LANDLOCK
                                                                          : BACKEND_AUTO;
    json_each(mount, json_dig(config->written, "sandbox", "mounts")) {
        if (file_exists(json_string(mount, "from")))
            continue;
        scoped(memory) char *pointer = text_format("/sandbox/mounts/%zu/from", mount_index);
        fail(err, "sandbox.mounts: %s does not exist; make it first", json_string(mount, "from"));
        return config_blame(config, pointer, err);
    }
    const char *keep = json_text(json_dig(config->written, "sandbox", "keep"));
    double seconds = 0;
    if (keep && (duration_parse(keep, &seconds, err) < 0 || seconds < SHORTEST_KEEP ||
                 seconds > LONGEST_KEEP)) {
        fail(err, "cannot keep an environment for \"%s\"; give 1m to 8h", keep);
        return config_blame(config, "/sandbox/keep", err);
    }
    sandbox->keep_seconds = sandbox->plan.passing ? 0 : seconds;
    return 0;
}

static void make_view(struct sandbox *sandbox)
{
    struct view *view = &sandbox->view;
    view_from_config(view, sandbox->plan.config);
    json_each(folder, sandbox->plan.shared)
        if (!path_within(json_text(folder), sandbox->plan.config->workspace))
            view_add(view, json_text(folder), json_text(folder), false, NULL);
    for (size_t i = 0; i < countof(session_folders); i++) {
        scoped(memory) char *path = sandbox_path(sandbox, session_folders[i].name);
        view_add(view, session_folders[i].mounted, path, session_folders[i].writable, NULL);
        view_add(view, path, path, session_folders[i].writable, NULL);
    }
    scoped(memory) char *git = workspace_git_home(sandbox->plan.config->workspace);
    if (git)
        view_add(view, git, git, true, NULL);
    if (sandbox->backend == BACKEND_NONE)
        return; /* nothing would hide the host's /tmp, or the secrets in /etc */
    scoped(memory) char *own_tmp = sandbox_path(sandbox, "tmp"); /* $TMPDIR under Landlock */
    view->visible = layout_system(sandbox->plan.config->workspace);
    json_push_texts(view->visible, "/tmp", own_tmp);
}

struct sandbox *sandbox_open(const struct sandbox_plan *plan, struct error *err)
{
    scoped(sandbox) struct sandbox *sandbox = allocate(sizeof *sandbox);
    *sandbox = (struct sandbox){ .plan = *plan,
                                 .main.control = -1,
                                 .placeholder = -1,
                                 .tenancy = -1,
                                 .git_folders = json_object_new_array() };
    if (read_settings(sandbox, err) < 0)
        return NULL;
    make_view(sandbox);
    return take(sandbox);
}

/* One that was joined is kept for as long as it was told before. */
static bool stays(const struct sandbox *sandbox)
{
    return sandbox->main.control >= 0 && (sandbox->keep_seconds || !sandbox->main.pid);
}

void drop_sandbox(struct sandbox **pointer)
{
    struct sandbox *sandbox = take(*pointer);
    if (!sandbox)
        return;
    bool lasting = stays(sandbox);
    cell_close(&sandbox->main, lasting);
    workspace_release(sandbox, lasting && sandbox->keep_seconds);
    if (!lasting && sandbox->backend == BACKEND_LANDLOCK &&
        flock(sandbox->tenancy, LOCK_EX | LOCK_NB) == 0) {
        struct error ignored;
        scoped(memory) char *home = sandbox_path(sandbox, "home"),
                            *tmp = sandbox_path(sandbox, "tmp");
        folder_remove(home, &ignored);
        folder_remove(tmp, &ignored);
    }
    drop_fd(&sandbox->tenancy);
    drop_json(&sandbox->plan.terms);
    drop_view(&sandbox->view);
    drop_layout(&sandbox->layout);
    drop_image(&sandbox->image);
    drop_json(&sandbox->git_folders);
    drop_json(&sandbox->folders);
    free(sandbox);
}

static int make_folders(struct sandbox *sandbox, struct error *err)
{
    const char *const names[] = {
        "input", "output", "storage", "settings", "empty", "home", "tmp"
    };
    size_t count = countof(names) - (sandbox->backend == BACKEND_LANDLOCK ? 0 : 2);
    for (size_t i = 0; i < count; i++) {
        scoped(memory) char *path = sandbox_path(sandbox, names[i]);
        if (folder_make(path, err) < 0)
            return -1;
    }
    return 0;
}

static int become_tenant(struct sandbox *sandbox, struct error *err)
{
    scoped(memory) char *path = sandbox_path(sandbox, "settings");
    if (sandbox->tenancy < 0)
        sandbox->tenancy = open(path, O_RDONLY | O_CLOEXEC);
    if (sandbox->tenancy < 0 || TEMP_FAILURE_RETRY(flock(sandbox->tenancy, LOCK_SH)) < 0)
        return fail(err, "cannot lock %s: %m", path);
    return 0;
}

static int start(struct sandbox *sandbox, struct cell *cell, const struct cell_needs *needs,
                 struct error *err)
{
    if (!sandbox->layout.system)
        layout_make(&sandbox->layout, &sandbox->plan);
    int joined = cell == &sandbox->main ? cell_join(sandbox, cell, err) : 0;
    if (joined < 0 || make_folders(sandbox, err) < 0 || become_tenant(sandbox, err) < 0 ||
        (joined ? image_prepare(sandbox, err) : backend_start(sandbox, cell, needs, err)) < 0 ||
        make_folders(sandbox, err) < 0) /* again, now that the back end is known */
        return -1;
    if (needs->lasting)
        order_send(cell->control, (struct order){ ORDER_KEEP, (int32_t)sandbox->keep_seconds },
                   NULL);

    if (sandbox->folders)
        return 0;
    sandbox->folders = json_object_new_object();
    for (size_t i = 0; i < countof(session_folders); i++) {
        scoped(memory) char *path = sandbox_path(sandbox, session_folders[i].name);
        json_set(sandbox->folders, session_folders[i].name,
                 sandbox->backend == BACKEND_BWRAP ? session_folders[i].mounted : path);
    }
    return 0;
}

static int start_main(struct sandbox *sandbox, struct error *err)
{
    json_object *settings = json_get(sandbox->plan.config->written, "sandbox");
    struct cell_needs needs = { .network = json_flag(settings, "network", false),
                                .image = json_has(settings, "image"),
                                .lasting = sandbox->keep_seconds > 0 };
    /* The supervisor says nothing after its greeting, so anything to read is its end. */
    if (poll(&(struct pollfd){ sandbox->main.control, POLLIN, 0 }, 1, 0) > 0)
        cell_close(&sandbox->main, false);
    return sandbox->main.control >= 0 ? 0 : start(sandbox, &sandbox->main, &needs, err);
}

const char *sandbox_folder(struct sandbox *sandbox, const char *which, struct error *err)
{
    if (!sandbox->folders && start_main(sandbox, err) < 0)
        return NULL;
    return json_string(sandbox->folders, which);
}

int sandbox_spawn(struct sandbox *sandbox, struct cell *sibling, const struct cell_needs *needs,
                  const int fds[SPAWN_COUNT], bool terminal, struct error *err)
{
    if ((sibling ? start(sandbox, sibling, needs, err) : start_main(sandbox, err)) < 0)
        return -1;
    if (order_send((sibling ?: &sandbox->main)->control, (struct order){ ORDER_SPAWN, terminal },
                   fds) < 0)
        return fail(err, "the sandbox has ended: %m");
    return 0;
}

/* RLIMIT_NPROC does not bind root, and without a user namespace it counts all that the user runs.
 */
int sandbox_process_watch(const struct sandbox *sandbox)
{
    bool kernel_counts = sandbox->backend == BACKEND_BWRAP && !sandbox->in_vm && geteuid() != 0;
    return kernel_counts ? 0 : (int)sandbox_limit(sandbox, "processes");
}

bool sandbox_has_network(const struct config *config, const struct host_needs *needs)
{
    if (needs->grants->network && needs->grants->effects & (EFFECT_NETWORK | EFFECT_EXEC))
        return true;
    return json_flag(json_get(config->written, "sandbox"), "network", false) &&
           needs->grants->effects & EFFECT_EXEC;
}

static bool has_own_grants(const struct grants *grants)
{
    return grants->network || grants->env.count || grants->read.count || grants->write.count;
}

static void close_sibling(struct host *host)
{
    if (host->sibling)
        cell_close(host->sibling, false);
    free(take(host->sibling));
}

int sandbox_start_host(struct sandbox *sandbox, const struct host_needs *needs, struct host *host,
                       struct error *err)
{
    scoped(fd) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    scoped(pipe) struct pipe output = { -1, -1 };
    scoped(sockets) struct sockets stream = { -1, -1 }, lifeline = { -1, -1 };
    if (nothing < 0 || pipe_open(&output) < 0 || sockets_open(&stream, SOCK_STREAM) < 0 ||
        sockets_open(&lifeline, SOCK_SEQPACKET) < 0)
        return fail(err, "cannot start a plugin's process: %m");
    setsockopt(stream.ours, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){ .tv_sec = SEND_SECONDS },
               sizeof(struct timeval));

    struct cell_needs own = { .plugin = needs->plugin,
                              .network = sandbox_has_network(sandbox->plan.config, needs) };
    *host = (struct host){ .stream = -1 };
    if (has_own_grants(needs->grants)) {
        host->sibling = allocate(sizeof *host->sibling);
        host->sibling->control = -1;
    }
    int fds[SPAWN_COUNT] = { nothing,     output.write, output.write,   stream.theirs,
                             output.read, nothing,      lifeline.theirs };
    if (sandbox->plan.debugger) /* it talks to the user */
        memcpy(fds, (int[]){ STDIN_FILENO, STDERR_FILENO, STDERR_FILENO }, 3 * sizeof(int));
    if (sandbox_spawn(sandbox, host->sibling, &own, fds, false, err) < 0) {
        close_sibling(host);
        return -1;
    }
    host->stream = take_fd(&stream.ours);
    host->output = take_fd(&output.read);
    host->lifeline = take_fd(&lifeline.ours);
    host->processes = needs->grants->effects & EFFECT_EXEC ? sandbox_process_watch(sandbox) : 0;
    host->tend_at = host->processes ? clock_now() + POLICE_SECONDS : 0;
    json_object *confinement =
        confinement_make(sandbox, needs, !host->sibling && sandbox->image.root, own.network);
    if (needs->preload) {
        frame_send_json(host->stream, FRAME_CONFINE, confinement_for_restart(confinement));
        frame_send_json(host->stream, FRAME_PRELOAD, json_new_text(needs->preload));
    }
    frame_send_json(host->stream, FRAME_CONFINE, confinement);
    return 0;
}

void sandbox_tend_host(struct sandbox *, struct host *host, const struct sink *sink)
{
    relay_flush(host->output, CHANNEL_STDERR, sink);
    if (clock_wait_ms(host->tend_at) != 0)
        return;
    monitor_send(host->lifeline, MONITOR_POLICE, host->processes);
    host->tend_at = clock_now() + POLICE_SECONDS;
}

int sandbox_end_host(struct sandbox *sandbox, struct host *host, double seconds, struct error *err)
{
    struct monitor_message report = { MONITOR_FAILED, 0 };
    if (cancel_poll(NULL, &(struct pollfd){ host->lifeline, POLLIN, 0 }, 1, clock_now() + seconds,
                    err) > 0)
        monitor_receive(host->lifeline, &report);
    if (report.word == MONITOR_SURVIVED && report.value == 0 && stays(sandbox) && !host->sibling)
        monitor_send(host->lifeline, MONITOR_RELEASE, 0);
    else
        monitor_end(host->lifeline);
    drop_fd(&host->stream);
    drop_fd(&host->output);
    drop_fd(&host->lifeline);
    close_sibling(host);

    if (report.word == MONITOR_TOO_MANY)
        return relay_too_many(report.value, err);
    if (report.word == MONITOR_FAILED)
        return report.value ? fail(err, "cannot run rein-host: %s", strerror(report.value))
                            : fail(err, "its process stopped answering");
    return report.value;
}
