#include "shipping/build.h"

#include <ctype.h>
#include <dirent.h>

#include "api/policy.h"
#include "base/digest.h"
#include "base/file.h"
#include "shipping/unpack.h"

enum { BUILD_SECONDS = 900, TAIL_LIMIT = 8192, COMMAND_NOT_FOUND = 127 };

#define CMAKE_COMMAND                                                                      \
    "cmake -B rein-build -DCMAKE_BUILD_TYPE=Release -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON && " \
    "cmake --build rein-build"
#define CC_COMMAND "$CC -O2 -g -shared -fPIC ./*.c -Wl,--no-undefined -lm -o plugin.so"

bool path_is_plain(const char *path)
{
    while (isalnum((unsigned char)*path) || (*path && strchr("/._+-", *path)))
        path++;
    return !*path;
}

static size_t count_c_files(const char *folder)
{
    size_t count = 0;
    DIR *list = opendir(folder);
    for (struct dirent *entry; list && (entry = readdir(list));)
        count += *entry->d_name != '.' && text_ends(entry->d_name, ".c");
    if (list)
        closedir(list);
    return count;
}

const char *build_command(const char *folder)
{
    static const char *const recipes[][2] = { { "GNUmakefile", "make" },
                                              { "makefile", "make" },
                                              { "Makefile", "make" },
                                              { "CMakeLists.txt", CMAKE_COMMAND } };
    for (size_t i = 0; i < countof(recipes); i++) {
        scoped(memory) char *path = path_absolute(folder, recipes[i][0]);
        if (file_exists(path))
            return recipes[i][1];
    }
    return count_c_files(folder) == 1 ? CC_COMMAND : NULL;
}

/* Makefiles find the header by way of the program, so a stand-in takes that one's place. */
static int copy_sdk(const char *sdk, struct error *err)
{
    static const char *const parts[] = { "include/rein", "lib/cmake/rein" };
    static const char program[] = "#!/bin/sh\necho 'rein does not run within a build; keep tests "
                                  "out of the first target' >&2\nexit 1\n";
    static const char package[] = "Name: rein\nDescription: The header for rein's plugins.\n"
                                  "Version: " REIN_VERSION "\nCflags: -I${pcfiledir}/include\n";
    for (size_t i = 0; i < countof(parts); i++) {
        scoped(memory) char *part = place_installed(parts[i]), *from = realpath(part, NULL),
                            *to = path_absolute(sdk, parts[i]);
        if (unpack_folder(&(struct unpacking){ .to = to }, from ?: part, err) < 0)
            return fail(err, "cannot copy %s; install rein again", part);
    }
    scoped(memory) char *bin = path_absolute(sdk, "bin"), *rein = path_absolute(bin, "rein"),
                        *pc = path_absolute(sdk, "rein.pc");
    return folder_make(bin, err)
               ?: file_replace(rein, program, strlen(program), 0700, err)
               ?: file_replace(pc, package, strlen(package), 0600, err);
}

/* The compilers are told to leave the scratch folder's name out, so that one source and one
 * toolchain give one hash. */
static json_object *variables(const struct build *build, const char *workspace, const char *sdk)
{
    scoped(memory) char *maps =
        text_format("-ffile-prefix-map=%s=. -ffile-prefix-map=%s=.", workspace,
                    path_is_plain(build->folder) ? build->folder : workspace);
    scoped(memory) char *cc = text_format("cc %s", maps), *cxx = text_format("c++ %s", maps),
                        *rein = path_absolute(sdk, "bin/rein"),
                        *include = path_absolute(sdk, "include"),
                        *packages = text_format("%s:%s", sdk, getenv("PKG_CONFIG_PATH") ?: "");
    return json_make("CC", cc, "CXX", cxx, "REIN", rein, "CPATH", include, "PKG_CONFIG_PATH",
                     packages, "CMAKE_PREFIX_PATH", sdk, "SOURCE_DATE_EPOCH", "0", "REIN_SOURCE",
                     build->folder);
}

/* Of the user's sandbox, only the choice of what confines it: no mounts, variables or network. */
static void narrow(struct config *config, json_object *env)
{
    json_object *users = json_get(config->written, "sandbox");
    const char *backend = json_string(users, "backend");
    json_set(config->written, "sandbox",
             json_make("backend", text_is(backend, "none") ? "auto" : backend, "microvm",
                       json_copy(json_get(users, "microvm")), "env", env));
    config_parse(config);
    config->is_offline = true;
}

static void keep_tail(void *context, enum channel, const char *bytes, size_t length)
{
    struct buffer *tail = context;
    buffer_add(tail, bytes, length);
    if (tail->length > TAIL_LIMIT)
        buffer_consume(tail, tail->length - TAIL_LIMIT);
}

static int run_confined(const struct build *build, const struct config *config,
                        const struct policy *policy, struct buffer *tail, struct error *err)
{
    scoped(memory) char *random = random_hex(6),
                        *folder = text_format("%s/build-%s", build->scratch, random),
                        *command = text_format(
                            "PATH=${REIN%%/*}:$PATH && cd \"$REIN_SOURCE\" && %s", build->command);
    if (folder_make(folder, err) < 0)
        return -1;
    scoped(json) json_object *protected = json_object_new_array();
    struct sandbox_plan plan = { config, folder, .protected = protected, .passing = true,
                                 .listener = build->listener };
    policy_shape_sandbox(policy, &plan);
    scoped(sandbox) struct sandbox *sandbox = sandbox_open(&plan, err);
    struct exec_request request = { command, &(struct sink){ keep_tail, tail },
                                    .seconds = BUILD_SECONDS };
    return sandbox ? sandbox_exec(sandbox, &request, build->cancel, err) : -1;
}

int build_run(const struct build *build, struct error *err)
{
    scoped(memory) char *workspace = path_absolute(build->scratch, BUILD_WORKSPACE),
                        *sdk = path_absolute(workspace, "sdk");
    scoped(config) struct config *config = config_copy(build->config, workspace);
    scoped(policy) struct policy *policy = policy_load(config, err);
    if (!policy || copy_sdk(sdk, err) < 0)
        return -1;
    narrow(config, variables(build, workspace, sdk));
    struct grants grants = { .effects = EFFECT_READ | EFFECT_WRITE | EFFECT_EXEC };
    if (!build->is_admins && policy_admit_exec(policy, config, &grants, err) < 0)
        return fail_as(err, err->fault,
                       "%s. So it cannot be built: install a built plugin, or ask the admin for "
                       "`rein plugin install --system`",
                       err->text);

    scoped(buffer) struct buffer tail = { 0 };
    int status = run_confined(build, config, policy, &tail, err);
    if (status)
        text_print(stderr, "%s", buffer_text(&tail));
    if (status <= 0)
        return status;
    if (status == COMMAND_NOT_FOUND)
        return fail(err, "the build needs a program that this machine lacks. On Debian: "
                         "apt install gcc libc6-dev make cmake");
    if (text_is(build->command, CC_COMMAND))
        return fail(err, "the build failed; mend the C file, or add a Makefile for its libraries");
    return fail(err,
                "the build failed with status %d. It has no network and none of your files, so "
                "install what it lacks on this machine, or build it yourself and name the .so",
                status);
}
