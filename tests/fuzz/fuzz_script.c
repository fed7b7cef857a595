/* Shell words, as a command and as a rule's pattern. */
#include "fuzz.h"
#include "policy/run_pattern.h"

static void fuzz(char *bytes, size_t)
{
    char *command = bytes;
    const char *text = strsep(&command, "\1");
    struct run_pattern pattern = { 0 };
    scoped(script) struct script script;
    script_read(&script, command ?: text);
    bool is_pattern = run_pattern_compile(&pattern, text, &(struct error){ 0 }) == 0;
    for (size_t i = 0; i < script.count; i++) {
        struct suspect suspect = suspect_of(step_words(&script.steps[i]));
        free(words_show(suspect.command));
        if (is_pattern) {
            run_pattern_covers(&pattern, suspect.command);
            run_pattern_catches(&pattern, &suspect);
        }
    }
    drop_script(&pattern.script);
}
