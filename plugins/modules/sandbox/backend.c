/* Choosing a back end by trying it, and saying what that choice enforces. */
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "api/places.h"
#include "base/file.h"
#include "sandbox/landlock.h"
#include "sandbox/state.h"

/* The kernel would let two sandboxes write one layer, and corrupt it. */
static int lock_layer(struct sandbox *sandbox, struct error *err)
{
    scoped(memory) char *upper = sandbox_path(sandbox, "layer/upper");
    scoped(memory) char *work = sandbox_path(sandbox, "layer/work");
    if (image_prepare(sandbox, err) < 0 || folder_make(upper, err) < 0 ||
        folder_make(work, err) < 0)
        return -1;
    scoped(fd) int lock = open(upper, O_RDONLY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
        return fail(err,
                    "this session's image layer is in use by its running environment; let that "
                    "command finish, or end it with `rein sessions stop`");
    return take_fd(&lock);
}

static int start_bwrap(struct sandbox *sandbox, struct cell *cell, const struct cell_needs *needs,
                       struct error *err)
{
    scoped(fd) int lock = needs && needs->image ? lock_layer(sandbox, err) : -1;
    if (needs && needs->image && lock < 0)
        return -1;
    if (needs)
        workspace_reserve(sandbox);
    scoped(json) json_object *command = bwrap_command(sandbox, needs, err);
    if (command && cell_launch(sandbox, cell, command, lock, needs && needs->lasting, err) == 0)
        return 0;
    if (strstr(err->text, "Unknown option --overlay"))
        return fail_usage(err, "sandbox.image needs bubblewrap 0.11 or later; install a newer one");
    return -1;
}

static int start_plainly(struct sandbox *sandbox, struct cell *cell, const struct cell_needs *needs,
                         struct error *err)
{
    scoped(memory) char *supervisor = place_installed("libexec/rein/rein-supervisor");
    scoped(memory) char *host = place_installed("libexec/rein/rein-host");
    scoped(json) json_object *command = json_list_of(json_of(supervisor));
    json_push_list(command, sandbox->plan.debugger);
    json_push(command, host);
    return cell_launch(sandbox, cell, command, -1, needs->lasting, err);
}

/* Whatever needs mounts cannot be had without bubblewrap. */
static int check_without_mounts(const struct sandbox *sandbox, struct error *err)
{
    const struct config *config = sandbox->plan.config;
    if (json_count(json_dig(config->written, "sandbox", "mounts")))
        return fail_usage(err, "sandbox.mounts needs the bwrap back end; remove it, or grant a "
                               "plugin the path with `read` or `write` in its entry");
    if (json_dig(config->written, "sandbox", "image"))
        return fail_usage(err, "sandbox.image needs the bwrap back end");
    if (sandbox->plan.require_path_rules)
        return fail_usage(err, "the admin's policy requires kernel_path_rules, which needs the "
                               "bwrap back end");
    if (sandbox->backend == BACKEND_NONE && sandbox->plan.require_sandbox)
        return fail_usage(err, "the admin's policy requires a sandbox, so %s is refused",
                          sandbox->plan.debugger ? "--under" : "`backend: none`");
    if (sandbox->backend != BACKEND_NONE && !landlock_abi())
        return fail(err, "this kernel has no Landlock, so nothing can confine tools; to run them "
                         "unconfined, set `backend: none` under `sandbox`");
    return 0;
}

static const char *landlock_gaps(void)
{
    int abi = landlock_abi();
    return abi >= 6   ? ""
           : abi >= 3 ? " This kernel also lets commands signal your other processes."
                      : " This kernel also lets commands signal your other processes, and empty "
                        "any file of yours.";
}

/* A failure that the least sandbox shares is the machine's; any other is the settings'. */
static int fall_back(struct sandbox *sandbox, struct error *err)
{
    struct error cause;
    struct cell probe = { .control = -1 };
    if (start_bwrap(sandbox, &probe, NULL, &cause) == 0) {
        cell_close(&probe, false);
        return fail_within(err, "cannot start the sandbox: ");
    }
    workspace_release(sandbox, false);
    if (check_without_mounts(sandbox, err) < 0)
        return fail_within(err, "bubblewrap does not work here (%s), and ", cause.text);
    sandbox->backend = BACKEND_LANDLOCK;
    event_notice(sandbox->plan.listener,
                 "bubblewrap does not work here (%s), so Landlock confines tools. It is weaker: an "
                 "approved command can read and change any file of the workspace, secrets, .rein/ "
                 "and git's hooks too, and has no loopback.%s See `rein doctor`.",
                 cause.text, landlock_gaps());
    return 0;
}

int backend_start(struct sandbox *sandbox, struct cell *cell, const struct cell_needs *needs,
                  struct error *err)
{
    if (sandbox->in_vm && microvm_check(sandbox, needs, err) < 0)
        return -1;
    if (sandbox->backend == BACKEND_AUTO || sandbox->backend == BACKEND_BWRAP) {
        enum backend wanted = sandbox->backend;
        sandbox->backend = BACKEND_BWRAP;
        if (start_bwrap(sandbox, cell, needs, err) == 0)
            return 0;
        sandbox->backend = wanted;
        if (wanted == BACKEND_BWRAP)
            return fail_within(err, "cannot start the sandbox: ");
        if (fall_back(sandbox, err) < 0)
            return -1;
        *err = (struct error){ 0 }; /* or a call that fails later would be blamed on it */
    }
    return check_without_mounts(sandbox, err) < 0 ? -1 : start_plainly(sandbox, cell, needs, err);
}

json_object *sandbox_report(struct sandbox *sandbox, struct error *err)
{
    if (!sandbox_folder(sandbox, "storage", err))
        return NULL;
    bool network = json_flag(json_get(sandbox->plan.config->written, "sandbox"), "network", false);
    scoped(memory) char *landlock =
        landlock_abi()
            ? text_format("Landlock %d and seccomp hold each to its effects", landlock_abi())
            : text_copy("seccomp only: with no Landlock, any plugin can reach the workspace");
    if (sandbox->backend == BACKEND_NONE)
        return json_make("backend", "none", "files", "not confined", "network", "not confined",
                         "plugins", "a process each, not confined");
    if (sandbox->in_vm)
        return json_make("backend", "microvm", "machine",
                         text_is(microvm_accel(sandbox), "kvm") ? "KVM" : "emulated, which is slow",
                         "files", "as for bwrap, shared over virtiofs", "path rules",
                         "backed by the kernel, for files that exist at the start", "network",
                         "a loopback of its own", "plugins",
                         "the guest's Landlock and seccomp hold each to its effects");
    if (sandbox->backend == BACKEND_BWRAP)
        return json_make("backend", "bwrap", "files",
                         "the system read-only; the workspace, /tmp and home writable",
                         "path rules", "backed by the kernel, for files that exist at the start",
                         "network", network ? "open to commands" : "a loopback of its own",
                         "processes", "a namespace of their own", "plugins", landlock);
    scoped(memory) char *processes = text_format("shared with the host.%s", landlock_gaps());
    return json_make("backend", "landlock", "files",
                     "the system read-only; the workspace, $TMPDIR and $HOME writable",
                     "path rules",
                     "not backed by the kernel: commands can reach the whole workspace", "network",
                     network ? "open to commands" : "none, not even loopback", "processes",
                     processes, "plugins", landlock);
}
