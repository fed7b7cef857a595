/* Lists, pipelines, redirections and here-documents. */
#include "base/text.h"
#include "policy/programs.h"
#include "policy/reader.h"

/* The command being read. */
struct draft {
    struct step step;
    bool started; /* it has a word or a redirection */
};

static void add_step(struct reader *reader, struct draft *draft, struct step step)
{
    step.joint = draft->step.joint;
    step.nested = reader->depth > 0;
    append(reader->script->steps, reader->script->count) = step;
    draft->step.joint = JOINT_SAME_COMMAND;
}

static void skip_blanks(struct reader *reader)
{
    while (reader_accept(reader, " ") || reader_accept(reader, "\t"))
        ;
    if (reader_peek(reader) == '#')
        reader->at += strcspn(reader->at, "\n");
}

static void read_heredocs(struct reader *reader);

static void read_heredoc(struct reader *reader, const struct heredoc *heredoc)
{
    const char *body = reader->at, *end = NULL;
    while (*reader->at && !end) {
        const char *line = reader->at + (heredoc->strips_tabs ? strspn(reader->at, "\t") : 0);
        size_t length = strcspn(line, "\n");
        if (length == strlen(heredoc->end.text) && text_starts(line, heredoc->end.text))
            end = line;
        reader->at = line + length + (line[length] == '\n');
    }
    if (!end)
        reader_doubt(reader, "an unfinished here-document");
    if (heredoc->end.quoted)
        return;
    scoped(memory) char *live = strndup(body, (size_t)((end ?: reader->at) - body));
    scoped(buffer) struct buffer ignored = { 0 };
    if (strstr(live, "\\\n"))
        reader_doubt(reader, "a continued line in a here-document");
    struct reader inner = { .script = reader->script, .at = live, .depth = reader->depth };
    read_interpolated(&inner, 0, &(struct word){ 0 }, &ignored);
    read_heredocs(&inner);
}

static void read_heredocs(struct reader *reader)
{
    struct heredoc *heredocs = take(reader->heredocs);
    size_t count = reader->heredoc_count;
    reader->heredoc_count = 0;
    for (size_t i = 0; i < count; i++) {
        read_heredoc(reader, &heredocs[i]);
        free(heredocs[i].end.text);
    }
    free(heredocs);
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

static bool is_descriptor_copy(const char *sign, const struct word *target)
{
    return text_ends(sign, "&") && (is_number(target->text) || text_is(target->text, "-"));
}

static bool read_redirection(struct reader *reader, struct draft *draft)
{
    static const char *const operators[] = { "<<<", "<<-", "<<", "<>", "<&",  "<",
                                             ">>",  ">|",  ">&", ">",  "&>>", "&>" };
    const char *found = NULL;
    for (size_t i = 0; i < countof(operators) && !found; i++)
        found = reader_accept(reader, operators[i]) ? operators[i] : NULL;
    if (!found)
        return false;
    draft->started = true;
    struct word target;
    skip_blanks(reader);
    if (!read_word(reader, &target)) {
        reader_doubt(reader, *reader->at == '(' ? "a process substitution" : "a syntax error");
    } else if (text_is(found, "<<") || text_is(found, "<<-")) {
        append(reader->heredocs, reader->heredoc_count) = (struct heredoc){ target, found[2] };
    } else if (text_is(found, "<<<") || is_descriptor_copy(found, &target)) {
        free(target.text);
    } else {
        /* Bash expands the file name after `>&` twice. */
        if (text_ends(found, "&") && target.quoted)
            reader_doubt(reader, "a quoted name after >&");
        struct step step = { .kind = strchr(found, '>') ? STEP_WRITE : STEP_READ };
        append(step.words, step.count) = target;
        add_step(reader, draft, step);
        reader->script->word_count++;
    }
    return true;
}

static bool is_keyword(const struct word *word)
{
    return !word->quoted && text_among(word->text, "if then elif else fi for select while until do "
                                                   "done case esac function coproc { } [[ ]] !");
}

static void add_word(struct reader *reader, struct draft *draft, struct word word)
{
    bool leads_redirection = !word.quoted && *reader->at && strchr("<>", *reader->at);
    struct step *step = &draft->step;
    draft->started = true;
    if (leads_redirection && is_number(word.text) && strlen(word.text) < 10)
        return free(word.text);
    if (leads_redirection && *word.text == '{') {
        reader_doubt(reader, "a named descriptor");
        return free(word.text);
    }
    if (!step->count && is_keyword(&word)) {
        reader_doubt(reader, "a compound command");
        return free(word.text);
    }
    bool is_leading = !step->count || step->words[step->count - 1].assigns;
    word.assigns &= is_leading;
    if (is_leading && !word.assigns && word.globs)
        reader_doubt(reader, "a wildcard in a command's name");
    append(step->words, step->count) = word;
    reader->script->word_count++;
}

static void finish_command(struct reader *reader, struct draft *draft, enum joint next)
{
    struct step step = draft->step;
    if (step.count) {
        add_step(reader, draft, step);
        scoped(memory) char *inner = NULL;
        if (!program_script(step_words(&step), &inner))
            reader_doubt(reader, "a shell that reads commands from its input");
        if (inner)
            read_nested(reader, inner);
    }
    *draft = (struct draft){ .step.joint = next };
}

static void read_joint(struct reader *reader, struct draft *draft)
{
    static const struct {
        const char *token;
        enum joint joint;
    } joints[] = { { "&&", JOINT_AND }, { "||", JOINT_OR },  { "|&", JOINT_PIPE },
                   { "|", JOINT_PIPE }, { "&", JOINT_LIST }, { ";", JOINT_LIST } };
    if (reader_accept(reader, "\n")) {
        if (draft->started)
            finish_command(reader, draft, JOINT_LIST);
        return read_heredocs(reader);
    }
    for (size_t i = 0; i < countof(joints); i++)
        if (reader_accept(reader, joints[i].token)) {
            if (!draft->started)
                reader_doubt(reader, "a syntax error");
            return finish_command(reader, draft, joints[i].joint);
        }
}

static void read_commands(struct reader *reader, bool is_bracketed)
{
    struct draft draft = { .step.joint = JOINT_LIST };
    for (struct word word; skip_blanks(reader), *reader->at;) {
        if (reader->depth > SCRIPT_DEPTH_LIMIT || reader->script->word_count > SCRIPT_WORD_LIMIT) {
            reader_doubt(reader, "more than 4,096 words or 16 levels");
            reader->at += strlen(reader->at);
        } else if (read_word(reader, &word)) {
            add_word(reader, &draft, word);
        } else if (reader_accept(reader, "(")) {
            reader_doubt(reader, draft.started ? "a function or an array" : "a subshell");
            finish_command(reader, &draft, JOINT_LIST);
            read_bracketed(reader);
            draft.started = true;
        } else if (reader_accept(reader, ")")) {
            if (is_bracketed)
                break;
            reader_doubt(reader, "a syntax error");
            finish_command(reader, &draft, JOINT_LIST);
        } else if (!read_redirection(reader, &draft)) {
            read_joint(reader, &draft);
        }
    }
    if (!draft.started && draft.step.joint != JOINT_LIST) /* as in `a &&` */
        reader_doubt(reader, "a syntax error");
    finish_command(reader, &draft, JOINT_LIST);
}

void read_bracketed(struct reader *reader)
{
    reader->depth++;
    read_commands(reader, true);
    reader->depth--;
}

static void read_text(struct script *script, const char *text, int depth)
{
    struct reader reader = { .script = script, .at = text, .depth = depth };
    read_commands(&reader, false);
    read_heredocs(&reader);
}

void read_nested(struct reader *reader, const char *text)
{
    read_text(reader->script, text, reader->depth + 1);
}

void script_read(struct script *script, const char *text)
{
    *script = (struct script){ 0 };
    read_text(script, text, 0);
    if (!script->count && !script->obscure)
        script->obscure = "an empty command";
}

void drop_script(struct script *script)
{
    for (size_t i = 0; i < script->count; i++) {
        for (size_t j = 0; j < script->steps[i].count; j++)
            free(script->steps[i].words[j].text);
        free(script->steps[i].words);
    }
    free(script->steps);
}
