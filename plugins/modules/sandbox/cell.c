/* Starting, finding and ending supervisors. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/pipe.h"
#include "base/process.h"
#include "sandbox/state.h"

#define SOCKET_NAME "environment.sock"
enum {
    GREETING_WAIT_MS = 30000,
    END_WAIT_MS = 10000,
    COMPLAINT_LIMIT = 1000,
    RECORD_LIMIT = 16 << 20
};

/* By way of the open folder, since a socket's path is limited to 108 bytes. */
static int session_socket(const char *folder, bool listens)
{
    scoped(fd) int base = open(folder, O_PATH | O_CLOEXEC);
    scoped(fd) int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, base);
    if (!listens)
        return connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ? -1 : take_fd(&fd);
    unlinkat(base, SOCKET_NAME, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 16) < 0)
        return -1;
    return take_fd(&fd);
}

static bool greets(int control)
{
    char byte;
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){ control, POLLIN, 0 }, 1, GREETING_WAIT_MS)) >
               0 &&
           read(control, &byte, 1) == 1;
}

static struct sha256 digest_of(const char *text)
{
    return sha256_of(text, strlen(text));
}

/* What a running environment was made from, and so cannot change. */
static struct sha256 shape_of(const struct sandbox *sandbox)
{
    const struct config *config = sandbox->plan.config;
    scoped(json) json_object *shape = json_copy(json_get(config->written, "sandbox"));
    json_object_object_del(shape, "keep");
    json_object_object_del(shape, "env");
    json_set(shape, "workspace", config->workspace);
    return digest_of(json_dump(shape));
}

/* The policy's terms, and the files that only a mount made at the start keeps tools from changing.
 * Each leads to its place. */
static json_object *terms_of(const struct sandbox *sandbox)
{
    json_object *terms = json_copy(sandbox->plan.terms) ?: json_object_new_object();
    json_each(file, sandbox->layout.frozen)
        for (size_t i = 0; i < sandbox->view.count; i++) {
            const struct reach *reach = &sandbox->view.reaches[i];
            if (reach->writable && !reach->plugin && path_within(json_text(file), reach->outside))
                json_set(terms, json_text(file), json_text(file));
        }
    return terms;
}

static int check_record(const struct sandbox *sandbox, json_object *record, struct error *err)
{
    if (!text_is(json_string(record, "shape"), shape_of(sandbox).hex))
        return fail_usage(err,
                          "this session's environment is still running, in another workspace "
                          "or with other `sandbox` settings; end it with `rein sessions stop`");
    scoped(json) json_object *terms = terms_of(sandbox);
    json_each_member(term, place, terms)
        if (!json_has(json_get(record, "terms"), digest_of(term).hex))
            return fail_usage(err,
                              "%s is new to this session's running environment, which cannot take "
                              "on its protection; end that with `rein sessions stop`",
                              json_text(place));
    return 0;
}

static int listen_for_later(struct sandbox *sandbox, struct error *err)
{
    scoped(memory) char *path = sandbox_path(sandbox, "environment.json");
    scoped(json) json_object *terms = terms_of(sandbox);
    scoped(json) json_object *record =
        json_make("shape", (const char *)shape_of(sandbox).hex, "backend", sandbox->backend,
                  "terms", json_object_new_object());
    json_each_member(term, place, terms)
        json_set(json_get(record, "terms"), digest_of(term).hex, (bool)true);
    const char *text = json_dump(record);
    if (file_replace(path, text, strlen(text), 0600, err) < 0)
        return -1;
    int listener = session_socket(sandbox->plan.folder, true);
    return listener < 0 ? fail(err, "cannot keep the environment: %m") : listener;
}

static int tell_complaint(int complaints, struct error *err)
{
    char text[COMPLAINT_LIMIT] = "";
    ssize_t length = pread(complaints, text, sizeof text - 1, 0);
    if (length > 0 && text[length - 1] == '\n')
        text[length - 1] = '\0';
    return fail(err, "%s", *text ? text : "the sandbox ended as it started, and gave no reason");
}

int cell_launch(struct sandbox *sandbox, struct cell *cell, json_object *command, int lock,
                bool lasting, struct error *err)
{
    scoped(fd) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    scoped(fd) int complaints = memfd_create("complaints", MFD_CLOEXEC);
    scoped(sockets) struct sockets control = { -1, -1 };
    if (nothing < 0 || complaints < 0 || sockets_open(&control, SOCK_SEQPACKET) < 0)
        return fail(err, "cannot start the sandbox: %m");
    scoped(fd) int listener = lasting ? listen_for_later(sandbox, err) : -1;
    if (lasting && listener < 0)
        return -1;

    scoped(memory) const char **argv = json_to_list(command);
    /* bwrap's own environment can be read from inside, whatever it is told to clear. */
    struct process process = { .argv = argv,
                               .environment = (const char *[]){ NULL },
                               .folder = "/" };
    int fds[] = { nothing,
                  nothing,
                  complaints,
                  control.theirs,
                  listener,
                  lock,
                  lasting ? sandbox->placeholder : -1,
                  lasting ? sandbox->tenancy : -1 };
    for (size_t i = 0; i < countof(fds); i++)
        fds[i] = fds[i] < 0 ? nothing : fds[i];
    if (process_spawn(&process, fds, countof(fds), &cell->pid, err) < 0)
        return -1;
    drop_fd(&control.theirs);
    cell->control = take_fd(&control.ours);
    if (greets(cell->control))
        return 0;
    kill(cell->pid, SIGKILL);
    cell_close(cell, false);
    return tell_complaint(complaints, err);
}

int cell_join(struct sandbox *sandbox, struct cell *cell, struct error *err)
{
    scoped(fd) int control = session_socket(sandbox->plan.folder, false);
    if (control < 0 || !greets(control))
        return 0;
    scoped(memory) char *path = sandbox_path(sandbox, "environment.json");
    scoped(buffer) struct buffer text = { 0 };
    if (file_read(path, RECORD_LIMIT, &text, err) < 0)
        return -1;
    scoped(json) json_object *record = json_parse_object(buffer_text(&text), text.length, err);
    if (check_record(sandbox, record, err) < 0)
        return -1;
    sandbox->backend = json_int(record, "backend", BACKEND_BWRAP);
    *cell = (struct cell){ .control = take_fd(&control) };
    return 1;
}

void cell_close(struct cell *cell, bool stays)
{
    drop_fd(&cell->control);
    if (cell->pid && !stays)
        TEMP_FAILURE_RETRY(waitpid(cell->pid, NULL, 0));
    cell->pid = 0;
}

int sandbox_stop(const char *folder, struct error *err)
{
    scoped(fd) int control = session_socket(folder, false);
    if (control < 0 || !greets(control))
        return 0;
    if (order_send(control, (struct order){ ORDER_STOP, 0 }, NULL) < 0 ||
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){ control, POLLRDHUP, 0 }, 1, END_WAIT_MS)) <= 0)
        return fail(err, "the session's environment does not answer");
    return 1;
}
