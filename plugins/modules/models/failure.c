#include "models/failure.h"

#include <ctype.h>
#include <time.h>

#define mentions(text, ...) mentions_any(text, (const char *const[]){ __VA_ARGS__, NULL })

static bool mentions_any(const char *text, const char *const *phrases)
{
    while (*phrases && !strcasestr(text, *phrases))
        phrases++;
    return *phrases;
}

/* Gemini wraps the body in an array, and most servers wrap the error in a member. */
static json_object *unwrap(json_object *body)
{
    body = json_at(body, 0) ?: body;
    return json_get(body, "error") ?: body;
}

static char *message_of(json_object *error)
{
    const char *message = json_text(error) ?: json_string(error, "message") ?: json_string(error, "Message")
                                           ?: json_string(error, "detail") ?: json_dump(error);
    const char *upstream = json_string(json_get(error, "metadata"), "raw");
    return text_format("%s%s%s", message, upstream ? ": " : "", upstream ?: "");
}

static long number_after(const char *text, const char *phrase)
{
    const char *found = strcasestr(text, phrase);
    long number = found ? strtol(found + strlen(phrase), NULL, 10) : 0;
    return number > 0 && number < INT32_MAX ? number : 0;
}

/* Any run of amounts with units, as in "1m3.5s" and "2 minutes 5 seconds". */
static double duration_at(const char *at)
{
    static const struct {
        const char *start;
        double seconds;
    } units[] = { { "ms", 0.001 }, { "milli", 0.001 }, { "s", 1 },
                  { "m", 60 },     { "h", 3600 },      { "d", 86400 } };
    double total = -1;
    while (isdigit((unsigned char)*at)) {
        char *word;
        double amount = strtod(at, &word);
        word += *word == ' ';
        size_t i = 0;
        while (i < countof(units) && !text_starts(word, units[i].start))
            i++;
        if (i == countof(units))
            break;
        total = (total < 0 ? 0 : total) + amount * units[i].seconds;
        at = word + strspn(word, "abcdefghijklmnopqrstuvwxyz");
        at += *at == ' ';
    }
    return total;
}

double wait_named(const char *message)
{
    static const char *const leads[] = { "again in ", "again after ", "retry in ", "retry after ",
                                         "wait " };
    double seconds = -1;
    for (size_t i = 0; seconds < 0 && i < countof(leads); i++) {
        const char *found = strcasestr(message, leads[i]);
        seconds = found ? duration_at(found + strlen(leads[i])) : -1;
    }
    return seconds;
}

static double wait_asked(const struct http *http, json_object *error, const char *message)
{
    const char *given =
        http_header(http, "retry-after-ms") ?: http_header(http, "x-amz-retry-after");
    if (given)
        return strtod(given, NULL) / 1000;
    if ((given = http_header(http, "retry-after"))) {
        char *rest;
        double seconds = strtod(given, &rest);
        return *rest ? difftime(http_date(given), time(NULL)) : seconds;
    }
    json_each(detail, json_get(error, "details"))
        if (json_string(detail, "retryDelay"))
            return strtod(json_string(detail, "retryDelay"), NULL);
    return wait_named(message);
}

static bool is_safety_stop(const char *all)
{
    return mentions(all, "_policy\"", "policy_violation", "content_filter", "content filter",
                    "prohibited_content", "safety system", "usage polic", "was flagged");
}

/* Inside a stream, a code that is not known to pass may be a new safety stop. */
static bool is_passing_in_stream(json_object *body, const char *all)
{
    json_object *error = unwrap(body);
    const char *code = json_string(error, "code") ?: json_string(error, "type") ?: json_string(body, "type") ?: "error";
    if (mentions(all, "invalid_", "validationException", "authentication", "permission",
                 "accessDenied"))
        return false;
    return text_is(code, "error") ||
           mentions(code, "server", "internal", "api_error", "overloaded", "unavailable", "timeout",
                    "rate_limit", "too_many_requests", "slow_down", "throttl", "stream",
                    "connection");
}

static bool is_passing(const struct http *http, long status, json_object *body, const char *all)
{
    const char *advice = http_header(http, "x-should-retry");
    if (advice && status != 200)
        return text_is(advice, "true");
    if (mentions(all, "insufficient_quota"))
        return false;
    if (status == 200)
        return is_passing_in_stream(body, all);
    return status == 408 || status == 409 || status == 429 || status >= 500;
}

/* What the words of a refusal blame. The first row that fits counts. */
static const struct {
    enum remedy remedy;
    const char *phrases[10];
} refusals[] = {
    { REMEDY_DROP_EAGER_CALLS, { "eager_input_streaming" } },
    { REMEDY_DROP_REASONING,
      { "signature", "encrypted content", "encrypted_content", "`thinking`" } },
    { REMEDY_DROP_SUMMARIES, { "reasoning.summary", "reasoning summar" } },
    { REMEDY_DROP_BAD_IMAGES,
      { "process image", "process input image", "invalid image", "invalid_image",
        "unsupported image", "image_parse", "valid image", "load image", "decode image" } },
    { REMEDY_DROP_OLD_IMAGES, { "image", "too much media" } },
    { REMEDY_ALLOW_REASONING, { "reasoning", "thinking", "effort" } },
};

static enum remedy remedy_for(const struct http *http, long status, json_object *body,
                              const char *all)
{
    if (is_safety_stop(all))
        return REMEDY_NONE;
    if (status == 413 ||
        (status != 429 &&
         mentions(all, "context_length_exceeded", "exceeds the context window",
                  "prompt is too long", "prompt too long", "input is too long", "request_too_large",
                  "maximum context length", "exceeds the maximum number of tokens",
                  "input token count", "exceed_context_size", "exceed context limit",
                  "longer than the context length", "no user query found")))
        return REMEDY_COMPACT;
    /* To an image that a model cannot take, llama.cpp answers 500 and OpenRouter 404. */
    bool is_refused = status == 400 || status == 422 || mentions(all, "image input") ||
                      (status == 200 && !is_passing_in_stream(body, all));
    for (size_t i = 0; is_refused && i < countof(refusals); i++)
        if (mentions_any(all, refusals[i].phrases))
            return refusals[i].remedy;
    return is_passing(http, status, body, all) ? REMEDY_RETRY : REMEDY_NONE;
}

static char *cure_for(const struct client *client, long status, const char *all)
{
    const char *variable = client->settings.key_variable;
    if (is_safety_stop(all))
        return text_copy("; the provider blocked this, so it is not sent again");
    if ((status == 401 || status == 403) && variable)
        return text_format("; check the key in %s", variable);
    if (status == 401 || status == 403)
        return text_format("; check providers.%s.api_key_env or its credentials",
                           client->model->provider);
    if (status == 404 || (status >= 300 && status < 400))
        return text_format("; check %s, and the name against `rein models`", client->url_source);
    if (mentions(all, "no user query found"))
        return text_copy("; the server cut the prompt: raise OLLAMA_CONTEXT_LENGTH");
    const char *successor = client->api->successor;
    scoped(memory) char *path = successor ? text_format("/v1/%s", successor) : NULL;
    if (path && mentions(all, path))
        return text_format("; set providers.%s.api to `%s`", client->model->provider, successor);
    return text_copy("");
}

struct diagnosis diagnose(const struct client *client, long status, json_object *body,
                          struct error *err)
{
    json_object *error = unwrap(body);
    int64_t code = json_int(error, "code", 0);
    scoped(memory) char *message = message_of(error);
    scoped(memory) char *all =
        text_format("%s %s", json_dump(body), http_header(&client->http, "x-amzn-errortype") ?: "");
    scoped(memory) char *cure = cure_for(client, status, all),
                        *heading = text_format("HTTP %ld", status);
    scoped(memory) char *safe = client_redact(client, message);
    error_set(err, FAULT_FAILED, "%s: %s: %.*s%s", client->model->name,
              status == 200 ? "the reply failed" : heading,
              (int)utf8_prefix(safe, strnlen(safe, 800)), safe, cure);

    struct diagnosis diagnosis = {
        remedy_for(&client->http, status == 200 && code >= 400 && code < 600 ? code : status, body,
                   all),
        wait_asked(&client->http, error, message), .status = status == 200 ? 0 : status,
        .is_throttle = status == 429 || code == 429 ||
                       mentions(all, "throttl", "rate_limit", "too_many_requests")
    };
    if (diagnosis.remedy == REMEDY_COMPACT)
        diagnosis.window = number_after(all, "\"n_ctx\":") ?: number_after(all, "maximum context length is ") ?: number_after(all, " tokens > ");
    diagnosis.blames_cap =
        mentions(message, "max_tokens", "completion", "output tokens", "in the output");
    return diagnosis;
}
