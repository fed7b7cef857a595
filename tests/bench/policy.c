/* Microseconds for one verdict. Usage: bench_policy POLICY ROLE TEXT */
#include "api/policy.h"

#include "base/clock.h"
#include "base/text.h"

enum { VERDICTS = 5000 };

int main(int, char **argv)
{
    struct error err;
    struct config config = { .modules = &(struct modules){ 0 },
                             .workspace = get_current_dir_name(),
                             .policy_path = argv[1] };
    scoped(policy) struct policy *policy = policy_load(&config, &err);
    if (!policy)
        return fprintf(stderr, "%s\n", err.text) > 0;
    scoped(view) struct view view = { 0 };
    view_from_config(&view, &config);
    scoped(json) json_object *roles = json_make("it", argv[2]),
                             *arguments = json_make("it", argv[3]);
    struct tool tool = {
        .name = "tool", .plugin = "bench", .roles = roles, .effects = EFFECT_READ | EFFECT_WRITE
    };
    double start = clock_now();
    for (int i = 0; i < VERDICTS; i++) {
        scoped(verdict) struct verdict verdict = policy_judge(policy, &view, &tool, arguments);
        if (verdict.ruling != RULING_ALLOW)
            return fprintf(stderr, "%s\n", verdict.why) > 0;
    }
    printf("%.1f\n", (clock_now() - start) * 1e6 / VERDICTS);
    return 0;
}
