/* rein-host: confines itself, loads one plugin and calls it, as rein says on descriptor 3. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "api/frame.h"
#include "sandbox/host/call.h"
#include "sandbox/host/confine.h"

static const struct rein_plugin *plugin;
static bool has_started;

static void (*find_function(const char *name))(void)
{
    for (const struct rein_export *export = plugin->begin; export < plugin->end; export ++)
        if (text_is(export->name, name))
            return export->function;
    return NULL;
}

static int run_hook(struct host_call *call, const char *name)
{
    void (*hook)(void) = plugin ? find_function(name) : NULL;
    call->public.tool = NULL;
    call->public.arguments = "{}";
    return hook ? call_function(call, hook, NULL) : 0;
}

static int start(struct host_call *call, json_object *request)
{
    call->public.entry = text_copy(json_string(request, "entry"));
    call->settings = json_object_get(json_get(request, "settings"));
    if (json_flag(request, "fed", false)) /* what waits on the stream is events, and no "stop" */
        call->public.cancel_fd = -1;
    has_started = run_hook(call, ".start") == 0;
    return has_started ? 0 : -1;
}

static int run_tool(struct host_call *call, json_object *request)
{
    const char *name = json_string(request, "function");
    void (*function)(void) = find_function(name);
    if (!function && (text_ends(name, ".preview") || text_ends(name, ".effects")))
        return 0;
    if (!function)
        return rein_fail(&call->public,
                         "the manifest lists `%s`, but the plugin has no such function; "
                         "define the tool with REIN_TOOL",
                         name);
    call->arguments = json_get(request, "arguments");
    call->public.tool = json_string(request, "tool");
    call->public.arguments = json_dump(call->arguments);
    int status = call_function(call, function, json_get(request, "parameters"));
    call->arguments = NULL;
    return status;
}

static void see_event(struct host_call *call, json_object *event)
{
    void (*hook)(void) = plugin ? find_function(".event") : NULL;
    call->arguments = event;
    call->public.arguments = json_dump(event);
    if (hook && has_started)
        call_function(call, hook, NULL);
    call->arguments = NULL;
}

static void answer(int status)
{
    fflush(NULL);
    frame_send(HOST_STREAM, FRAME_DONE, &(char){ status != 0 }, 1);
}

/* The command is the first of these argument lists whose program exists. */
static _Noreturn void become(json_object *choices)
{
    confine_file_size();
    signal(SIGXFSZ, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    json_each(choice, choices) {
        scoped(memory) const char **argv = json_to_list(choice);
        execvp(argv[0], (char *const *)argv);
    }
    fprintf(stderr, "rein: cannot run %s in the sandbox: %m\n",
            json_text(json_at(json_last(choices), 0)));
    _exit(127);
}

static void obey(struct host_call *call, const struct frame *frame, char **argv)
{
    struct error err;
    scoped(json) json_object *request = NULL;
    if (frame->type == FRAME_START || frame->type == FRAME_CALL || frame->type == FRAME_EVENT)
        request = json_parse_record(frame->bytes, frame->length, &err);
    else if (frame->type != FRAME_LOAD && frame->type != FRAME_LIBRARY && frame->length)
        json_parse(frame->bytes, frame->length, &request, &err);

    switch (frame->type) {
    case FRAME_PRELOAD:
        setenv("LD_PRELOAD", json_text(request), 1);
        fcntl(HOST_STREAM, F_SETFD, 0);
        execv("/proc/self/exe", argv);
        _exit(126);
    case FRAME_CONFINE:
        if (confine(request, &err) == 0)
            return;
        fprintf(stderr, "rein-host: %s\n", err.text);
        _exit(126);
    case FRAME_EXEC:
        become(request);
    case FRAME_LIBRARY:
        return load_library(frame);
    case FRAME_LOAD:
        return answer(!(plugin = load_plugin(&call->public, frame)));
    case FRAME_EVENT:
        return see_event(call, request);
    case FRAME_START:
        return answer(start(call, request));
    case FRAME_CALL:
        return answer(run_tool(call, request));
    case FRAME_STOP:
        answer(run_hook(call, ".stop"));
        _exit(0);
    default: /* a FRAME_CANCEL, whose call has ended */
        return;
    }
}

int main(int, char **argv)
{
    if (fcntl(HOST_STREAM, F_SETFD, FD_CLOEXEC) < 0) {
        fputs("rein-host is started by rein. To try a plugin, use `rein call`.\n", stderr);
        return FAULT_USAGE;
    }
    prctl(PR_SET_NAME, "rein-host"); /* it would be "exe" after a FRAME_PRELOAD */
    /* A write that fails should be an error for the tool to report. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    struct buffer storage = { 0 };
    for (struct frame frame; frame_receive(HOST_STREAM, &storage, &frame);)
        obey(call_get(), &frame, argv);
    _exit(0); /* a plugin's threads and exit handlers get no say */
}
