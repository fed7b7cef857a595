#include "sandbox/backends/landlock/landlock.h"

#include "sandbox/host/confine.h"
#include "sandbox/packages.h"
#include "sandbox/proxy/plan.h"

const char *landlock_gaps(void)
{
    int abi = landlock_abi();
    return abi >= 6   ? ""
           : abi >= 3 ? " This kernel also lets commands signal your other processes."
                      : " This kernel also lets commands signal your other processes, and empty "
                        "any file of yours.";
}

static int check(const struct setup *setup, const struct supervisor_needs *, struct error *err)
{
    if (backend_check_without_mounts(setup, err) < 0)
        return -1;
    if (!landlock_abi())
        return fail(err, "this kernel has no Landlock, so nothing can confine tools; to run them "
                         "unconfined, set `backend: none` under `sandbox`");
    return layout_check(&setup->layout, err);
}

/* Apart from its place, since in a home that tools have had, any folder may be their link. */
static int make_home(const struct setup *setup, bool has_network, struct error *err)
{
    const struct layout *layout = &setup->layout;
    scoped(memory) char *draft = text_format("%s.XXXXXX", layout->home);
    if (!mkdtemp(draft))
        return fail(err, "cannot make %s: %m", layout->home);
    int status = 0;
    each_loan(loan, layout)
    {
        scoped(memory) char *link = path_absolute(draft, loan->place), *folder = path_parent(link);
        if (status == 0 && loan_is_made(loan, setup->has_gate, has_network) &&
            (folder_make(folder, err) < 0 || symlink(loan->from, link) < 0))
            status = fail(err, "cannot make %s: %m", link);
    }
    if (status < 0 || rename(draft, layout->home) < 0) /* another command was first */
        folder_remove(draft, &(struct error){ 0 });
    return status;
}

static int start(struct setup *setup, const struct supervisor_needs *needs,
                 struct supervisor *supervisor, struct error *err)
{
    if (packages_prepare(&setup->layout, err) < 0 ||
        (!file_exists(setup->layout.home) && make_home(setup, needs->network, err) < 0))
        return -1;
    return backend_start_directly(setup, needs, supervisor, err);
}

static json_object *report(const struct setup *setup)
{
    scoped(memory) char *processes = text_format("shared with the host.%s", landlock_gaps());
    scoped(memory) char *plugins = backend_plugin_phrase();
    scoped(memory) char *rules = backend_gate_phrase(
        setup, "They are not backed by the kernel, so commands are asked about.");
    const char *closed = setup->has_gate ? "the sandbox's own servers" : "none, not even loopback";
    return json_make(
        "backend", "landlock", "files",
        "the system read-only; the workspace writable; a $TMPDIR and a $HOME of its own",
        "path rules", rules, "network", network_phrase(setup, closed), "processes", processes,
        "plugins", plugins);
}

const struct backend landlock_backend = {
    "landlock", 2,     PROVIDES_CONFINEMENT | PROVIDES_SESSION_HOME | PROVIDES_TERMINAL,
    check,      start, .report = report,
};
