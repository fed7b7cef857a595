/* A provider's settings and credentials. */
#include <ctype.h>

#include "base/text.h"
#include "models/api.h"

enum { CLAUDE_OUTPUT_CAP = 32000, SILENCE_SECONDS = 300, SECRET_LEAST = 6 };

static json_object *settings_of(const struct config *config, json_object *provider, const char *id)
{
    json_object *settings = json_copy(provider);
    json_update(settings, id ? json_dig(provider, "models", id) : NULL);
    static const char *const global[] = { "temperature", "effort" };
    for (size_t i = 0; i < countof(global); i++)
        if (json_get(config->written, global[i]))
            json_set(settings, global[i], json_object_get(json_get(config->written, global[i])));
    return settings;
}

static int find_key(struct model *model, struct error *err)
{
    bool is_amazon = model->api == &converse_api;
    const char *named = json_string(model->settings, "api_key_env");
    const char *variable = named ?: is_amazon ? "AWS_BEARER_TOKEN_BEDROCK" : NULL;
    const char *key = variable ? getenv(variable) : NULL;
    if (text_is_blank(key))
        return named && !is_amazon ? fail_usage(err, "the provider `%s` needs a key: set %s",
                                                model->provider, named)
                                   : 0;
    key += strspn(key, " \t\r\n");
    size_t length = strcspn(key, "\r\n");
    if (!text_is_blank(key + length))
        return fail_usage(err, "%s holds a line break; set it to the key alone", variable);
    while (strchr(" \t", key[length - 1]))
        length--;
    model->key = strndup(key, length);
    return 0;
}

/* arn:aws:bedrock:REGION:… */
static char *region_in(const char *id)
{
    const char *service = id && text_starts(id, "arn:") ? strstr(id, ":bedrock:") : NULL;
    const char *region = service ? service + strlen(":bedrock:") : "";
    return *region && *region != ':' ? strndup(region, strcspn(region, ":")) : NULL;
}

/* Without any query or last slash. */
static char *base_of(const char *url)
{
    size_t length = strcspn(url, "?");
    return strndup(url, length - (length && url[length - 1] == '/'));
}

/* The variables that the providers' own SDKs read. A `base_url` in the user's config wins. */
static char *url_from_environment(struct model *model, const struct config *config)
{
    static const struct {
        const char *provider, *variable, *ending;
    } sources[] = { { "openai", "OPENAI_BASE_URL", "" },
                    { "anthropic", "ANTHROPIC_BASE_URL", "/v1" } };
    for (size_t i = 1; i < config->layer_count; i++)
        if (json_dig(config->layers[i].root, "providers", model->provider, "base_url"))
            return NULL;
    for (size_t i = 0; i < countof(sources); i++) {
        const char *url = getenv(sources[i].variable);
        if (!text_is(model->provider, sources[i].provider) || text_is_blank(url))
            continue;
        model->url_source = text_copy(sources[i].variable);
        scoped(memory) char *base = base_of(url);
        return text_format("%s%s%s", base,
                           text_ends(base, sources[i].ending) ? "" : sources[i].ending,
                           strchrnul(url, '?'));
    }
    return NULL;
}

static int find_address(struct model *model, const struct config *config, struct error *err)
{
    scoped(memory) char *url =
        url_from_environment(model, config) ?: text_copy(json_string(model->settings, "base_url"));
    model->url_source = model->url_source ?: text_format("providers.%s.base_url", model->provider);
    if (model->api == &converse_api) {
        model->aws.profile = text_copy(json_string(model->settings, "profile"));
        model->region = region_in(model->id) ?: text_copy(json_string(model->settings, "region")) ?: aws_region(&model->aws);
        if (!model->region && (url || model->key))
            model->region = text_copy("us-east-1");
        if (!model->region ||
            model->region[strspn(model->region, "abcdefghijklmnopqrstuvwxyz0123456789-")])
            return fail_usage(
                err,
                "the provider `%s` needs a region such as us-east-1: set AWS_REGION or its `region`",
                model->provider);
        url = url ?: text_format("https://bedrock-runtime.%s.amazonaws.com", model->region);
    }
    if (!url || (!text_starts(url, "http://") && !text_starts(url, "https://")))
        return fail_usage(
            err, "the provider `%s` needs an address that starts with http:// or https:// in %s",
            model->provider, model->url_source);
    model->base_url = base_of(url);
    model->query = text_copy(strchr(url, '?') ? strchr(url, '?') + 1 : "");
    return 0;
}

char *provider_url(const struct model *model, const char *path, const char *query)
{
    return text_format("%s%s%s%s%s%s", model->base_url, path, *model->query || query ? "?" : "",
                       model->query, *model->query && query ? "&" : "", query ?: "");
}

static void refuse_provider(const struct config *config, const char *provider, struct error *err)
{
    struct guess guess = { .word = provider };
    scoped(buffer) struct buffer names = { 0 };
    json_each_member(name, settings, json_get(config->written, "providers")) {
        guess_offer(&guess, name);
        buffer_printf(&names, "%s%s", names.length ? ", " : "", name);
    }
    if (guess.best)
        error_set(err, FAULT_USAGE, "unknown provider `%s`; did you mean `%s`?", provider,
                  guess.best);
    else
        error_set(err, FAULT_USAGE,
                  "unknown provider `%s`; a model is PROVIDER/NAME, with one of: %s", provider,
                  buffer_text(&names));
}

struct model *provider_open(const struct config *config, const char *provider, const char *id,
                            struct error *err)
{
    static const struct api *const apis[] = { &responses_api, &messages_api, &converse_api };
    json_object *entry = json_dig(config->written, "providers", provider);
    if (!entry) {
        refuse_provider(config, provider, err);
        return NULL;
    }
    scoped(model) struct model *model = allocate(sizeof *model);
    *model = (struct model){ .api = &chat_api,
                             .name = text_format("%s/%s", provider, id ?: ""),
                             .provider = text_copy(provider),
                             .settings = settings_of(config, entry, id),
                             .http = http_open(),
                             .reasoning_off = config->reasoning == REASONING_OFF };
    model->id = model->name + strlen(provider) + 1;
    model->dialect = dialect_named(json_string(model->settings, "dialect"));
    model->family = family_of(model->id);
    model->effort = json_string(model->settings, "effort");
    model->window = json_int(model->settings, "context_window", 0);
    for (size_t i = 0; i < countof(apis); i++)
        if (text_is(json_string(entry, "api"), apis[i]->name))
            model->api = apis[i];
    if (json_flag(model->settings, "guided", false) && model->api != &chat_api) {
        error_set(err, FAULT_USAGE, "providers.%s: `guided` needs `api: chat`", provider);
        return NULL;
    }
    return find_key(model, err) < 0 || find_address(model, config, err) < 0 ? NULL : take(model);
}

struct model *model_open(const struct config *config, const char *name, struct error *err)
{
    name = name ?: config->model;
    if (!name) {
        error_set(err, FAULT_USAGE,
                  "no model is chosen: pass -m PROVIDER/NAME, or set `model` in "
                  "~/.config/rein/rein.yaml; `rein models` lists what there is");
        return NULL;
    }
    const char *slash = strchrnul(name, '/');
    scoped(memory) char *provider = strndup(name, (size_t)(slash - name));
    json_object *entry = json_dig(config->written, "providers", provider);
    bool is_named = *slash && slash[1];
    const char *id = is_named ? slash + 1 : json_string(entry, "default_model");
    if (entry && !id) {
        error_set(err, FAULT_USAGE, "name a model as %s/NAME; `rein models %s` lists them",
                  provider, provider);
        return NULL;
    }
    scoped(model) struct model *model = provider_open(config, provider, id, err);
    if (!model || is_named || !model->region || !text_starts(id, "us."))
        return take(model);
    /* A region can call only the inference profiles of its own geography, and global ones. */
    scoped(memory) char *near = text_format("%s%s", geography_of(model->region), id + strlen("us"));
    return provider_open(config, provider, near, err);
}

void drop_model(struct model **owner)
{
    struct model *model = take(*owner);
    if (!model)
        return;
    drop_http(&model->http);
    drop_aws(&model->aws);
    drop_body(&model->body);
    json_object_put(model->settings);
    free(model->name);
    free(model->provider);
    free(model->base_url);
    free(model->query);
    free(model->url_source);
    free(model->key);
    free(model->region);
    free(model);
}

const char *model_name(const struct model *model)
{
    return model->name;
}

long model_window(const struct model *model)
{
    return model->window;
}

long model_output_cap(const struct model *model)
{
    /* Messages requires a cap, and Bedrock's own for Claude is low. */
    bool needs_one =
        model->api == &messages_api || (model->api == &converse_api && model->family->is_claude);
    long usual = model->window && model->window / 4 < CLAUDE_OUTPUT_CAP ? model->window / 4
                                                                        : CLAUDE_OUTPUT_CAP;
    return json_int(model->settings, "max_output_tokens", needs_one ? usual : 0);
}

bool model_is_priced(const struct model *model)
{
    return json_has(model->settings, "prices");
}

static void set_headers(json_object *headers, const struct model *model)
{
    scoped(memory) char *bearer = model->key ? text_format("Bearer %s", model->key) : NULL;
    if (model->api == &messages_api) {
        json_set(headers, "anthropic-version", "2023-06-01");
        json_set(headers, "x-api-key", model->key);
    } else {
        json_set(headers, "authorization", bearer);
    }
    json_each_member(name, value, json_get(model->settings, "headers")) {
        scoped(memory) char *lower = text_copy(name);
        for (char *at = lower; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        json_set(headers, lower, json_object_get(value));
    }
}

int provider_send(struct model *model, struct http_request *request, struct http_response *response,
                  struct cancel *cancel, struct error *err)
{
    scoped(json) json_object *headers =
        json_make("content-type", request->body ? "application/json" : NULL);
    set_headers(headers, model);
    struct http_request full = *request;
    full.headers = headers;
    full.socket = json_string(model->settings, "socket");
    full.silence =
        request->silence ?: json_number(model->settings, "timeout_seconds", SILENCE_SECONDS);
    if (model->api == &converse_api && !model->key) {
        if (aws_refresh(&model->aws, cancel, err) < 0)
            return -1;
        aws_sign(&model->aws, &full, "bedrock", model->region, time(NULL));
    }
    return http_send(model->http, &full, response, cancel, err);
}

static void star_out(char *text, const char *secret)
{
    size_t length = secret ? strlen(secret) : 0;
    for (char *at = text; length >= SECRET_LEAST && (at = strstr(at, secret)); at += length)
        memset(at, '*', length);
}

char *provider_redact(const struct model *model, const char *text)
{
    char *safe = text_copy(text);
    star_out(safe, model->key);
    star_out(safe, model->aws.key);
    star_out(safe, model->aws.secret);
    star_out(safe, model->aws.token);
    json_each_member(name, value, json_get(model->settings, "headers"))
        star_out(safe, json_text(value));
    return safe;
}
