#include "chat/console.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "chat/editor.h"
#include "chat/external.h"
#include "terminal/draw.h"

#define PASTE_MARKS_ON "\033[?2004h"
#define PASTE_MARKS_OFF "\033[?2004l"

/* A question waits until someone who is writing has paused this long. */
static const double pause_seconds = 1;
/* After so long a silence, the mark that ends a paste has been lost. */
static const double paste_seconds = 5;

struct console {
    struct screen *screen;
    struct termios cooked;
    pthread_t reader;
    bool is_reading;
    struct keys keys;   /* the reader's, while it runs */
    struct cancel stop; /* for the reader */
    struct cancel news; /* from it */
    int resized;        /* a signalfd */

    /* The screen's hold guards these. */
    struct editor editor;
    double typed_at;
    bool has_ended;
};

static sigset_t resize_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGWINCH);
    return set;
}

void console_prepare(void)
{
    sigset_t set = resize_signal();
    sigprocmask(SIG_BLOCK, &set, NULL);
    setlocale(LC_CTYPE, "C.UTF-8");
}

static void take_terminal(struct console *console)
{
    struct termios modes = keys_modes(console->cooked);
    modes.c_lflag &= ~ISIG;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    screen_control(console->screen, PASTE_MARKS_ON);
    screen_set_painter(console->screen, (struct painter){ editor_paint, &console->editor });
}

static void leave_terminal(struct console *console)
{
    screen_control(console->screen, PASTE_MARKS_OFF);
    screen_set_painter(console->screen, (struct painter){ 0 });
    tcsetattr(STDIN_FILENO, TCSANOW, &console->cooked);
}

/* ---- The reader's thread ---- */

static void edit_outside(struct console *console, const char *draft)
{
    struct error err;
    scoped(memory) char *text = external_edit(draft, &err);
    scoped(hold) struct canvas *out = screen_hold(console->screen);
    if (text)
        draft_set(&console->editor.draft, text);
    else
        screen_aside(console->screen, RED, "rein: %s", err.text);
}

/* Gives the draft if a key has set an errand, for which the terminal is then free. */
static char *take_keys(struct console *console)
{
    scoped(hold) struct canvas *out = screen_hold(console->screen);
    if (console->editor.is_pasting && clock_now() > console->typed_at + paste_seconds)
        editor_end_paste(&console->editor);
    size_t used = console->keys.used;
    editor_take_keys(&console->editor, &console->keys);
    if (console->keys.used > used)
        console->typed_at = clock_now();
    cancel_request(&console->news);
    if (!console->editor.errand)
        return NULL;
    leave_terminal(console);
    screen_mute(console->screen, true);
    return text_copy(buffer_text(&console->editor.draft.text));
}

static void *read_keyboard(void *context)
{
    struct console *console = context;
    do {
        for (struct signalfd_siginfo signal; read(console->resized, &signal, sizeof signal) > 0;)
            continue;
        for (char *draft; (draft = take_keys(console)); free(draft)) {
            if (console->editor.errand == ERRAND_EDIT)
                edit_outside(console, draft);
            else
                raise(SIGTSTP);
            console->editor.errand = ERRAND_NONE;
            screen_mute(console->screen, false);
            take_terminal(console);
        }
    } while (keys_read(&console->keys, STDIN_FILENO, console->resized, &console->stop));

    if (!console->stop.requested) { /* the terminal has gone */
        scoped(hold) struct canvas *out = screen_hold(console->screen);
        console->has_ended = true;
        cancel_request(console->editor.terminal->options.cancel);
    }
    return NULL;
}

/* ---- The session's ---- */

void console_pause(struct console *console)
{
    if (!console->is_reading)
        return;
    cancel_request(&console->stop);
    pthread_join(console->reader, NULL);
    console->is_reading = false;
    leave_terminal(console);
}

void console_resume(struct console *console)
{
    struct buffer *typed = &console->editor.terminal->typed;
    buffer_add(&console->keys.input, buffer_text(typed), typed->length);
    drop_buffer(typed);
    cancel_reset(&console->stop);
    take_terminal(console);
    console->is_reading = screen_thread_start(&console->reader, read_keyboard, console);
    if (!console->is_reading) {
        leave_terminal(console);
        screen_aside(console->screen, RED, "rein: cannot start a thread to read the keyboard");
        console->has_ended = true;
    }
}

static void read_status(struct console *console)
{
    struct editor *editor = &console->editor;
    const struct agent *agent = editor->terminal->agent;
    scoped(hold) struct canvas *out = screen_hold(console->screen);
    free(editor->model);
    editor->model = text_copy(agent_model(agent));
    free(editor->mode);
    editor->mode = text_copy(agent_mode(agent));
    json_object_put(editor->usage);
    editor->usage = agent_usage(agent);
}

struct console *console_open(struct terminal *terminal, struct error *err)
{
    sigset_t set = resize_signal();
    scoped(console) struct console *console = allocate(sizeof *console);
    *console = (struct console){
        .screen = terminal->screen,
        .stop.fd = -1,
        .news.fd = -1,
        .resized = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK),
        .editor = { terminal, .completion.workspace = terminal->config->workspace },
    };
    if (console->resized < 0 || tcgetattr(STDIN_FILENO, &console->cooked) < 0)
        return fail(err, "cannot use the terminal: %m"), NULL;
    if (cancel_open(&console->stop, err) < 0 || cancel_open(&console->news, err) < 0)
        return NULL;
    recall_load(&console->editor.recall);
    read_status(console);
    console_resume(console);
    return take(console);
}

void drop_console(struct console **owner)
{
    scoped(memory) struct console *console = take(*owner);
    if (!console)
        return;
    console_pause(console);
    drop_editor(&console->editor);
    drop_buffer(&console->keys.input);
    drop_cancel(&console->stop);
    drop_cancel(&console->news);
    drop_fd(&console->resized);
}

/* Until a key has been taken, or `deadline`. False if the session's work is cancelled. */
static bool await_news(struct console *console, double deadline)
{
    int ready = cancel_poll(console->editor.terminal->options.cancel,
                            &(struct pollfd){ console->news.fd, POLLIN, 0 }, 1, deadline,
                            &(struct error){ 0 });
    cancel_reset(&console->news);
    return ready >= 0;
}

/* 1 for a message, 0 for none yet, or -1 for none ever. */
static int take_message(struct console *console, struct message *message)
{
    struct editor *editor = &console->editor;
    scoped(hold) struct canvas *out = screen_hold(console->screen);
    cancel_reset(editor->terminal->options.cancel);
    if (console->has_ended || asked_to_quit())
        return -1;
    if (!(editor->is_busy = editor->outbox.count))
        return 0;
    *message = outbox_take(&editor->outbox);
    draw_prompt(out, editor_mark(message->is_exec), message->text);
    return 1;
}

bool console_next(struct console *console, struct message *message)
{
    read_status(console);
    screen_control(console->screen, PASTE_MARKS_ON); /* a `reset` elsewhere turns them off */
    int status;
    while (!(status = take_message(console, message)))
        await_news(console, 0);
    return status > 0;
}

/* When the draft will have been left alone for long enough. */
static double end_of_pause(struct console *console)
{
    scoped(hold) struct canvas *out = screen_hold(console->screen);
    bool is_writing = console->editor.draft.text.length || console->editor.is_pasting;
    return is_writing ? console->typed_at + pause_seconds : 0;
}

static void ask(struct console *console, json_object *approval)
{
    for (double end; (end = end_of_pause(console)) > clock_now() && await_news(console, end);)
        continue;
    console_pause(console);
    terminal_show(console->editor.terminal, approval);
    console_resume(console);
}

static void follow(struct console *console, json_object *event)
{
    struct editor *editor = &console->editor;
    if (event_is(event, "end") && text_is(json_string(event, "status"), "interrupted")) {
        scoped(memory) char *unsent = outbox_withdraw(&editor->outbox, true);
        editor_put_back(editor, unsent);
    }
    outbox_observe(&editor->outbox, editor->terminal->agent, event);
    if (editor->terminal->options.cancel->requested)
        editor->outbox.has_turn = false;
    if (text_among(json_string(event, "type"), "assistant compaction clearing"))
        read_status(console);
    if (event_is(event, "mode")) {
        free(editor->mode);
        editor->mode = text_copy(json_string(event, "name"));
    }
}

void console_show(struct console *console, json_object *event)
{
    if (text_among(json_string(event, "type"), "approval question") && console->is_reading) {
        ask(console, event);
        return;
    }
    scoped(hold) struct canvas *out = screen_hold(console->screen);
    if (!json_has(event, "parent"))
        follow(console, event);
    terminal_show(console->editor.terminal, event);
}

/* Whether the picker is still open, after closing it if it should be. */
static bool is_picking(struct console *console, bool should_close, long *chosen)
{
    struct picker *picker = &console->editor.picker;
    scoped(hold) struct canvas *out = screen_hold(console->screen);
    if (should_close)
        drop_picker(picker);
    *chosen = console->editor.is_searching ? -1 : picker->chosen;
    return picker->title && !console->editor.is_searching;
}

static void open_picker(struct console *console, const char *title, const struct strings *items)
{
    scoped(hold) struct canvas *out = screen_hold(console->screen);
    console->editor.is_searching = false;
    picker_open(&console->editor.picker, title, items);
}

long console_pick(struct console *console, const char *title, const struct strings *items)
{
    long chosen;
    open_picker(console, title, items);
    while (is_picking(console, !await_news(console, 0), &chosen))
        continue;
    return chosen;
}

void console_put_back(struct console *console, const char *text)
{
    scoped(hold) struct canvas *out = screen_hold(console->screen);
    editor_put_back(&console->editor, text);
}

void console_set_commands(struct console *console, json_object *commands)
{
    scoped(hold) struct canvas *out = screen_hold(console->screen);
    json_object_put(console->editor.completion.commands);
    console->editor.completion.commands = commands;
}
