/* What a contender's results come to, and the tables that compare contenders. */
#include <math.h>
#include <sys/param.h>

#include "api/model.h"
#include "batching/batch.h"
#include "eval/contender.h"

/* For an interval of 95%. */
#define Z 1.96

struct tally {
    int64_t attempts, solved, unapproved, rounds, tokens;
    double cost, seconds;
};

static void tally_add(struct tally *tally, json_object *result)
{
    json_object *turn = json_get(result, "turn");
    tally->attempts++;
    tally->solved += json_flag(result, "solved", false);
    tally->unapproved += json_int(turn, "exit", 0) == FAULT_REFUSED;
    tally->rounds += json_int(turn, "rounds", 0);
    tally->tokens += usage_tokens(json_get(turn, "usage"));
    tally->cost += json_number(turn, "cost", 0);
    tally->seconds += json_number(result, "seconds", 0);
}

static json_object *tally_to_json(const struct tally *tally)
{
    return json_make("attempts", tally->attempts, "solved", tally->solved, "unapproved",
                     tally->unapproved, "rounds", tally->rounds, "tokens", tally->tokens, "cost",
                     tally->cost, "seconds", tally->seconds);
}

/* Wilson's interval. Runs of one task tend to end alike, so the sample is the tasks. */
static void add_interval(json_object *sum, double share, double tasks)
{
    double weight = 1 + Z * Z / tasks, middle = (share + Z * Z / (2 * tasks)) / weight,
           reach = Z * sqrt(share * (1 - share) / tasks + Z * Z / (4 * tasks * tasks)) / weight;
    json_set(sum, "share", share);
    json_set(sum, "low", fmax(middle - reach, 0));
    json_set(sum, "high", fmin(middle + reach, 1));
}

json_object *report_sum(const struct contender *contender, json_object *tasks, long runs,
                        struct error *err)
{
    scoped(json) json_object *by_task = json_object_new_object();
    struct tally all = { 0 };
    double shares = 0, tried = 0;
    json_each_member(name, task, tasks) {
        struct tally own = { 0 };
        for (long run = 1; run <= runs; run++) {
            scoped(memory) char *id = attempt_id(name, run);
            scoped(json) json_object *result = NULL;
            if (batch_result(contender->out, id, &result, err) < 0)
                return NULL;
            if (json_has(result, "solved"))
                tally_add(&own, result), tally_add(&all, result);
        }
        json_set(by_task, name, tally_to_json(&own));
        shares += own.attempts ? (double)own.solved / (double)own.attempts : 0;
        tried += own.attempts > 0;
    }
    json_object *sum = json_make("name", contender->label, "folder", contender->out, "uncounted",
                                 json_object_object_length(tasks) * runs - all.attempts);
    scoped(json) json_object *totals = tally_to_json(&all);
    json_update(sum, totals);
    if (tried)
        add_interval(sum, shares / tried, tried);
    json_set(sum, "tasks", take(by_task));
    return sum;
}

static void print_tasks(json_object *sums, json_object *tasks)
{
    int width = 0;
    json_each_member(name, task, tasks)
        width = MAX(width, (int)strlen(name));
    printf("%*s", width, "");
    json_each(sum, sums)
        printf(" %6zu.", sum_index + 1);
    json_each_member(name, task, tasks) {
        printf("\n%-*s", width, name);
        json_each(sum, sums) {
            json_object *own = json_dig(sum, "tasks", name);
            scoped(memory) char *cell = text_format("%jd/%jd", (intmax_t)json_int(own, "solved", 0),
                                                    (intmax_t)json_int(own, "attempts", 0));
            printf(" %7s", cell);
        }
    }
    puts("");
}

static void print_sum(json_object *sum, size_t number)
{
    double attempts = json_number(sum, "attempts", 0), solved = json_number(sum, "solved", 0),
           tokens = json_number(sum, "tokens", 0), cost = json_number(sum, "cost", 0);
    text_print(stdout, "\n%zu. %s\n", number, json_string(sum, "name"));
    if (attempts) {
        printf("   Solved %.0f of %.0f: %.0f%%, likely between %.0f%% and %.0f%%\n", solved,
               attempts, 100 * json_number(sum, "share", 0), 100 * json_number(sum, "low", 0),
               100 * json_number(sum, "high", 0));
        printf("   Each attempt: %.1f rounds, %.0f tokens, %.1f s",
               json_number(sum, "rounds", 0) / attempts, tokens / attempts,
               json_number(sum, "seconds", 0) / attempts);
        cost ? printf(", $%.4f\n", cost / attempts) : puts("");
    }
    if (solved)
        printf("   Tokens for each one solved: %.0f\n", tokens / solved);
    if (json_int(sum, "unapproved", 0))
        printf("   In %.0f, a call lacked approval; pass --yes, or change the policy\n",
               json_number(sum, "unapproved", 0));
    if (json_int(sum, "uncounted", 0))
        printf("   %.0f could not be made, and do not count; run this again for those\n",
               json_number(sum, "uncounted", 0));
    text_print(stdout, "   Transcripts: %s\n", json_string(sum, "folder"));
}

void report_print(json_object *sums, json_object *tasks)
{
    print_tasks(sums, tasks);
    json_each(sum, sums)
        print_sum(sum, sum_index + 1);
}
