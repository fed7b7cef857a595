#include "chat/editor.h"

#include <histedit.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <wchar.h>

#include "api/places.h"
#include "base/lines.h"

#define PASTE_END L"\033[201~"

enum {
    HISTORY_LENGTH = 500,
    MESSAGE_LIMIT = 16 << 20,
    BURST_MS = 10, /* no typist follows Enter with a key this fast */
};

struct editor {
    struct cancel *cancel;
    struct lines piped;
    EditLine *line; /* NULL where stdin is no terminal */
    History *history;
    char *history_path;
    const char *prompt;
    bool switches;
};

static struct editor *editor_of(EditLine *line)
{
    struct editor *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static char *give_prompt(EditLine *line)
{
    return (char *)editor_of(line)->prompt;
}

/* libedit's own reader would miss a signal that came just before it blocked. */
static int read_character(EditLine *line, wchar_t *character)
{
    mbstate_t state = { 0 };
    for (char byte;;) {
        if (cancel_poll(editor_of(line)->cancel, &(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0,
                        &(struct error){ 0 }) < 0)
            return -1;
        if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1)) != 1)
            return 0;
        size_t status = mbrtowc(character, &byte, 1, &state);
        if (status == (size_t)-1)
            *character = 0xfffd;
        if (status != (size_t)-2)
            return 1;
    }
}

static bool is_empty(EditLine *line)
{
    return el_wline(line)->lastchar == el_wline(line)->buffer;
}

static unsigned char on_paste(EditLine *line, wint_t)
{
    size_t matched = 0;
    for (wchar_t next, last = 0; PASTE_END[matched] && read_character(line, &next) == 1;
         last = next) {
        matched = next == PASTE_END[matched] ? matched + 1 : next == *PASTE_END;
        bool is_full = el_wline(line)->lastchar - el_wline(line)->buffer > MESSAGE_LIMIT;
        if (!(next == L'\n' && last == L'\r') && (!is_full || matched))
            el_winsertstr(line, (wchar_t[]){ next == L'\r' ? L'\n' : next, 0 });
    }
    el_wdeletestr(line, (int)matched);
    return CC_REFRESH;
}

/* Without bracketed paste, a newline with more straight after it is part of a paste. */
static unsigned char on_enter(EditLine *line, wint_t)
{
    bool is_command = !is_empty(line) && wcschr(L"/!", *el_wline(line)->buffer);
    if (!is_command && poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, BURST_MS) > 0) {
        el_winsertstr(line, L"\n");
        return CC_REFRESH;
    }
    el_wpush(line, L"\030\005"); /* libedit's own newline, bound below */
    return CC_NORM;
}

static unsigned char on_control_e(EditLine *line, wint_t)
{
    if ((editor_of(line)->switches = is_empty(line)))
        return CC_EOF;
    el_cursor(line, INT_MAX / 8);
    return CC_CURSOR;
}

static unsigned char on_space(EditLine *line, wint_t key)
{
    el_winsertstr(line, key == L'\t' ? L"\t" : L"\n");
    return CC_REFRESH;
}

static void bind_keys(EditLine *line)
{
    el_wset(line, EL_ADDFN, L"rein-paste", L"Take a paste", on_paste);
    el_wset(line, EL_ADDFN, L"rein-enter", L"Send the message", on_enter);
    el_wset(line, EL_ADDFN, L"rein-switch", L"Switch between chat and exec", on_control_e);
    el_wset(line, EL_ADDFN, L"rein-space", L"Insert a tab or a newline", on_space);
    static const char *const keys[][2] = {
        { "\\e[200~", "rein-paste" },   { "^J", "rein-enter" },  { "^M", "rein-enter" },
        { "^X^E", "ed-newline" },       { "^E", "rein-switch" }, { "\\e^J", "rein-space" },
        { "\\e^M", "rein-space" },      { "^I", "rein-space" },  { "^W", "ed-delete-prev-word" },
        { "^R", "em-inc-search-prev" },
    };
    for (size_t i = 0; i < countof(keys); i++)
        el_set(line, EL_BIND, keys[i][0], keys[i][1], NULL);
}

struct editor *editor_open(struct cancel *cancel)
{
    struct editor *editor = allocate(sizeof *editor);
    *editor = (struct editor){ cancel, .piped = { STDIN_FILENO, "stdin", MESSAGE_LIMIT,
                                                  .cancel = cancel } };
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return editor;
    setlocale(LC_CTYPE, "C.UTF-8");
    HistEvent event;
    editor->history = history_init();
    editor->history_path = place_state("history");
    history(editor->history, &event, H_SETSIZE, HISTORY_LENGTH);
    history(editor->history, &event, H_SETUNIQUE, 1);
    history(editor->history, &event, H_LOAD, editor->history_path);

    EditLine *line = editor->line = el_init("rein", stdin, stdout, stderr);
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_PROMPT, give_prompt);
    el_set(line, EL_HIST, history, editor->history);
    el_wset(line, EL_GETCFN, read_character);
    bind_keys(line);
    return editor;
}

void drop_editor(struct editor **owner)
{
    scoped(memory) struct editor *editor = take(*owner);
    if (!editor)
        return;
    if (editor->line) {
        el_end(editor->line);
        history_end(editor->history);
        free(editor->history_path);
    }
    drop_lines(&editor->piped);
}

static const char *edit(struct editor *editor, const char *typed)
{
    el_resize(editor->line);
    el_set(editor->line, EL_PREP_TERM, 1);
    fputs("\033[?2004h", stdout);
    if (typed && *typed)
        el_push(editor->line, typed);
    const char *text = el_gets(editor->line, &(int){ 0 });
    el_set(editor->line, EL_PREP_TERM, 0);
    fputs(editor->switches ? "\033[?2004l\r\033[K"
          : text           ? "\033[?2004l"
                           : "\033[?2004l\n",
          stdout);
    fflush(stdout);
    return text;
}

enum editor_outcome editor_read(struct editor *editor, const char *prompt, const char *typed,
                                char **line)
{
    struct error ignored;
    editor->prompt = prompt;
    editor->switches = false;
    const char *text = editor->line                               ? edit(editor, typed)
                       : lines_next(&editor->piped, &ignored) > 0 ? editor->piped.text
                                                                  : NULL;
    if (cancel_check(editor->cancel, &ignored) < 0)
        return EDITOR_CANCELLED;
    if (!text)
        return editor->switches ? EDITOR_SWITCH : EDITOR_END;
    size_t length = editor->line ? strlen(text) : editor->piped.length;
    while (length && (text[length - 1] == '\r' || text[length - 1] == '\n'))
        length--;
    struct buffer whole = { 0 };
    for (size_t i = 0; i < length; i++) /* a NUL would end the message early */
        buffer_add_text(&whole, text[i] ? (char[]){ text[i], 0 } : "\uFFFD");
    *line = buffer_take(&whole);
    if (editor->line && !text_is_blank(*line)) {
        HistEvent event;
        history(editor->history, &event, H_ENTER, *line);
        history(editor->history, &event, H_SAVE, editor->history_path);
    }
    return EDITOR_LINE;
}
