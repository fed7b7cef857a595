/* What the sandbox's own files share. */
#pragma once
#include "api/sandbox.h"
#include "sandbox/orders.h"

enum backend { BACKEND_AUTO, BACKEND_BWRAP, BACKEND_LANDLOCK, BACKEND_NONE };

/* One running supervisor. A session has a main one, and a sibling for each host or command with
 * grants of its own. */
struct cell {
    int control; /* -1 if it is not running */
    pid_t pid;   /* 0 if an earlier command started it */
};

struct cell_needs {
    const char *plugin; /* whose grants it has, besides everyone's */
    bool network, image;
    bool lasting; /* later commands can find it */
};

/* The host's side of things. Each is an array of absolute paths. */
struct layout {
    json_object *system; /* readable by all tools: the system's folders and the user's toolchains */
    json_object *hidden; /* rein's own state and config, and what only root may read */
    json_object *frozen; /* what no tool may change */
};

struct image {
    char *root;       /* unpacked; NULL without `sandbox.image` */
    json_object *env; /* its own variables */
};

struct sandbox {
    struct sandbox_plan plan;
    enum backend backend;
    bool in_vm; /* the microvm back end, which is bwrap with a guest inside */
    struct view view;
    struct layout layout;
    struct image image;
    struct cell main;
    double keep_seconds;
    int placeholder;          /* a shared lock on the empty .rein/ that stands in the workspace */
    int tenancy;              /* a shared lock that all hold who use the session's home/ and tmp/ */
    json_object *git_folders; /* those that had no `commondir` when they were frozen */
    json_object *folders;     /* "input", "output" and "storage", as tools name them */
    bool git_ready;
};

/* sandbox.c */
char *sandbox_path(const struct sandbox *sandbox, const char *name);
int64_t sandbox_limit(const struct sandbox *sandbox, const char *name);
bool sandbox_has_network(const struct config *config, const struct host_needs *needs);

/* A new host in the main cell, or in `sibling` if it is not NULL. */
int sandbox_spawn(struct sandbox *sandbox, struct cell *sibling, const struct cell_needs *needs,
                  const int fds[SPAWN_COUNT], bool terminal, struct error *err);

/* The number of processes to hold a host to by counting, or 0 where the kernel does it. */
int sandbox_process_watch(const struct sandbox *sandbox);

/* backend.c: start a cell, choosing the back end at the first. */
int backend_start(struct sandbox *sandbox, struct cell *cell, const struct cell_needs *needs,
                  struct error *err);

/* cell.c */
int cell_launch(struct sandbox *sandbox, struct cell *cell, json_object *command, int lock,
                bool lasting, struct error *err);
/* 1 if the session's kept environment was joined, 0 if there is none. */
int cell_join(struct sandbox *sandbox, struct cell *cell, struct error *err);
void cell_close(struct cell *cell, bool stays);

/* layout.c */
/* The folders of programs, libraries and their settings. */
json_object *layout_system(const char *workspace);
void layout_make(struct layout *layout, const struct sandbox_plan *plan);
void drop_layout(struct layout *layout);
bool paths_cover(json_object *folders, const char *path);
/* A program on PATH, where no tool can have put it. NULL if there is none. */
char *trusted_program(const struct view *view, const char *name);

/* bwrap.c: the command that starts a supervisor. With no `needs`, the least that can work. */
json_object *bwrap_command(struct sandbox *sandbox, const struct cell_needs *needs,
                           struct error *err);

/* masks.c: arrays of [FLAG, FROM, TO] that hide and freeze paths among the grants. */
int masks_add(struct sandbox *sandbox, const char *plugin, bool in_image, json_object *mounts,
              struct error *err);
void mount_add(json_object *mounts, const char *flag, const char *from, const char *to);

/* workspace.c: keeping tools from planting what runs later, outside. */
void workspace_reserve(struct sandbox *sandbox);
void workspace_release(struct sandbox *sandbox, bool stays);
/* If the workspace is a git worktree, its repository's git folder. */
char *workspace_git_home(const char *workspace);
void workspace_prepare_git(struct sandbox *sandbox);

/* microvm.c */
const char *microvm_accel(const struct sandbox *sandbox);
int microvm_check(const struct sandbox *sandbox, const struct cell_needs *needs, struct error *err);
void microvm_prepare(const struct sandbox *sandbox, json_object *command, json_object *mounts);
void microvm_add_program(const struct sandbox *sandbox, json_object *command);

/* image.c */
int image_prepare(struct sandbox *sandbox, struct error *err);
void drop_image(struct image *image);

/* confinement.c: for rein-host's confine(). */
json_object *confinement_make(struct sandbox *sandbox, const struct host_needs *needs,
                              bool in_image, bool network);
/* The same, changed so that rein-host can run itself again, with no variables and away from the
 * workspace. The whole one must follow. */
json_object *confinement_for_restart(json_object *whole);
