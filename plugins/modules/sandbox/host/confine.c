#include "sandbox/host/confine.h"

#include <dlfcn.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/file.h"

static void lower_limit(int resource, rlim_t wanted, rlim_t exempt)
{
    struct rlimit limit;
    if (wanted && getrlimit(resource, &limit) == 0 && wanted + exempt < limit.rlim_max)
        setrlimit(resource, &(struct rlimit){ wanted + exempt, wanted + exempt });
}

/* AddressSanitizer maps terabytes as it starts, and touches few of them. */
static rlim_t mapped_by_sanitizer(void)
{
    static const char label[] = "VmData:";
    scoped(buffer) struct buffer status = { 0 };
    if (dlsym(RTLD_DEFAULT, "__asan_init"))
        file_read("/proc/self/status", 1 << 20, &status, &(struct error){ 0 });
    const char *line = strstr(buffer_text(&status), label);
    return line ? strtoull(line + strlen(label), NULL, 10) << 10 : 0;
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
                                       .data_bytes = json_int(limits, "data", 0),
                                       .file_bytes = json_int(limits, "file", 0),
                                       .processes = json_int(limits, "processes", 0),
                                       .restricted = json_has(frame, "read"),
                                       .read = strings_from_json(json_get(frame, "read")),
                                       .write = strings_from_json(json_get(frame, "write")) };
    for (int i = 0; i < REFUSAL_COUNT; i++)
        confinement.refused[i] = json_contains(json_get(frame, "refuse"), refusal_names[i]);
    return confinement;
}

int confine(json_object *frame, struct error *err)
{
    scoped(confinement) struct confinement confinement = parse(frame);
    clearenv();
    json_each_member(name, value, confinement.env)
        setenv(name, json_text(value), 1);
    if (chdir(confinement.folder) < 0)
        return fail(err, "cannot enter %s: %m", confinement.folder);

    lower_limit(RLIMIT_DATA, confinement.data_bytes, mapped_by_sanitizer());
    lower_limit(RLIMIT_FSIZE, confinement.file_bytes, 0);
    lower_limit(RLIMIT_NPROC, confinement.processes, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    if (!confinement.restricted)
        return 0;

    /* Keeps other tools out of this process's memory even where there is no Landlock. */
    prctl(PR_SET_DUMPABLE, 0);
    if (drop_capabilities(err) < 0 || confine_paths(&confinement, err) < 0)
        return -1;
    return confine_syscalls(confinement.refused, err);
}
