#include "sandbox/host/confine.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "sandbox/gate/gate.h"
#include "sandbox/monitor/monitor.h"

static void lower_limit(int resource, rlim_t wanted)
{
    struct rlimit limit;
    if (wanted && getrlimit(resource, &limit) == 0 && wanted < limit.rlim_max)
        setrlimit(resource, &(struct rlimit){ wanted, wanted });
}

/* With no new privileges, not even root gets these back by running a program. */
static int drop_capabilities(struct error *err)
{
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
        ;
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[2] = { 0 };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || syscall(SYS_capset, &header, none) < 0)
        return fail(err, "cannot give up privileges: %m");
    return 0;
}

static struct confinement parse(json_object *frame)
{
    json_object *limits = json_get(frame, "limits");
    struct confinement confinement = { .env = json_object_get(json_get(frame, "env")),
                                       .folder = json_string(frame, "folder") ?: "/",
                                       .file_bytes = json_int(limits, "file", 0),
                                       .processes = json_int(limits, "processes", 0),
                                       .restricted = json_has(frame, "read"),
                                       .read = strings_from_json(json_get(frame, "read")),
                                       .write = strings_from_json(json_get(frame, "write")),
                                       .gate = json_object_get(json_get(frame, "gate")) };
    for (int i = 0; i < REFUSAL_COUNT; i++)
        confinement.refused[i] = json_contains(json_get(frame, "refuse"), refusal_names[i]);
    return confinement;
}

/* The gate keeps the rights that the host had so far. The host keeps enough to run programs, which
 * the kernel opens itself, and to open a pty's other end. */
static int go_behind_gate(struct confinement *confinement, struct error *err)
{
    scoped(fd) int gate = gate_start(confinement->gate, err);
    if (gate < 0)
        return -1;
    each_string(path, confinement->write)
        strings_add(&confinement->read, path);
    drop_strings(&confinement->write);
    confinement->write = (struct strings){ 0 };
    strings_add(&confinement->write, "/dev/pts");
    return confine_paths(confinement, err) < 0 ? -1 : take_fd(&gate);
}

static int64_t file_bytes;

void confine_file_size(void)
{
    lower_limit(RLIMIT_FSIZE, file_bytes);
}

int confine(json_object *frame, struct error *err)
{
    scoped(confinement) struct confinement confinement = parse(frame);
    scoped(fd) int gate = -1;
    if (chdir(confinement.folder) < 0)
        return fail(err, "cannot enter %s: %m", confinement.folder);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    if (confinement.restricted &&
        (drop_capabilities(err) < 0 || confine_paths(&confinement, err) < 0 ||
         (confinement.gate && (gate = go_behind_gate(&confinement, err)) < 0)))
        return -1;

    for (int fd = SPAWN_REPORTS; fd <= SPAWN_LIFELINE; fd++)
        if (!(fcntl(fd, F_GETFD) & FD_CLOEXEC)) /* else it is its own, after a preload */
            close(fd);
    clearenv();
    json_each_member(name, value, confinement.env)
        setenv(name, json_text(value), 1);
    file_bytes = confinement.file_bytes;
    lower_limit(RLIMIT_NPROC, confinement.processes);
    if (!confinement.restricted)
        return 0;
    /* With no Landlock, this keeps other tools out of its memory. A gate must be able to read it.
     */
    if (!confinement.gate)
        prctl(PR_SET_DUMPABLE, 0);
    return confine_syscalls(confinement.refused, gate, err);
}
