#include <ctype.h>

#include "base/file.h"
#include "base/process.h"
#include "net/aws.h"

enum { FILE_LIMIT = 1 << 20, RENEW_EARLY = 300, PROCESS_SECONDS = 120, ENDPOINT_SECONDS = 5 };

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static char *trim(char *text)
{
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = 0;
    return text + strspn(text, " \t");
}

/* Add one section of an INI file. A missing file has none. */
static void read_section(json_object *settings, const char *path, const char *heading)
{
    scoped(memory) char *absolute = *path == '~' ? path_absolute("/", path) : text_copy(path);
    scoped(buffer) struct buffer text = { 0 };
    if (file_read(absolute, FILE_LIMIT, &text, &(struct error){ 0 }) < 0 || !text.length)
        return;
    bool is_inside = false;
    text_decode(&text, absolute, &(struct error){ 0 }); /* else it is read as it is */
    char *rest = text.bytes;
    for (char *line; (line = strsep(&rest, "\n"));) {
        line = trim(line);
        if (*line == '[') {
            line++;
            is_inside = text_is(trim(strsep(&line, "]")), heading);
        } else if (is_inside && strchr(line, '=') && !strchr("#;", *line)) {
            const char *key = trim(strsep(&line, "="));
            json_set(settings, key, trim(line));
        }
    }
}

static const char *profile_name(const struct aws *aws)
{
    return aws->profile ?: variable("AWS_PROFILE") ?: "default";
}

static json_object *read_profile(const struct aws *aws)
{
    const char *name = profile_name(aws), *config = variable("AWS_CONFIG_FILE") ?: "~/.aws/config";
    scoped(memory) char *heading = text_format("profile %s", name);
    json_object *settings = json_object_new_object();
    if (text_is(name, "default"))
        read_section(settings, config, name);
    read_section(settings, config, heading);
    read_section(settings, variable("AWS_SHARED_CREDENTIALS_FILE") ?: "~/.aws/credentials", name);
    return settings;
}

struct aws aws_open(json_object *settings, const char *region)
{
    struct aws aws = { .profile = text_copy(json_string(settings, "profile")) };
    region = region ?: json_string(settings, "region");
    scoped(json) json_object *profile = region ? NULL : read_profile(&aws);
    region = region ?: variable("AWS_REGION") ?: variable("AWS_DEFAULT_REGION");
    aws.region = text_copy(region ?: json_string(profile, "region"));
    return aws;
}

static bool adopt(struct aws *aws, const char *key, const char *secret, const char *token)
{
    if (!key || !secret)
        return false;
    free(aws->key);
    free(aws->secret);
    free(aws->token);
    aws->key = text_copy(key);
    aws->secret = text_copy(secret);
    aws->token = text_copy(token);
    aws->expires = 0;
    return true;
}

static time_t time_of(const char *text)
{
    struct tm when = { 0 };
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &when);
    if (!rest)
        return 1; /* long past, so they are fetched for each request */
    strptime(rest + strspn(rest, ".0123456789"), "%z", &when);
    long offset = when.tm_gmtoff;
    return timegm(&when) - offset;
}

/* The answer holds secrets, so no part of it goes into an error. */
static int adopt_answer(struct aws *aws, const struct buffer *answer, const char *source,
                        struct error *err)
{
    scoped(json) json_object *given = json_parse_object(buffer_text(answer), answer->length, err);
    if (!adopt(aws, json_string(given, "AccessKeyId"), json_string(given, "SecretAccessKey"),
               json_string(given, "SessionToken") ?: json_string(given, "Token")))
        return fail(err, "%s gave no JSON with AccessKeyId and SecretAccessKey", source);
    aws->expires = json_string(given, "Expiration") ? time_of(json_string(given, "Expiration")) : 0;
    return 0;
}

static int from_process(struct aws *aws, const char *command, struct cancel *cancel,
                        struct error *err)
{
    struct process process = { .argv = (const char *[]){ "/bin/sh", "-c", command, NULL },
                               .seconds = PROCESS_SECONDS };
    scoped(process_result) struct process_result result = { 0 };
    if (process_run(&process, &result, cancel, err) < 0)
        return fail_within(err, "credential_process: ");
    if (result.status)
        return fail(err,
                    "the credential_process of the AWS profile `%s` exited with status %d; run it "
                    "yourself to see why",
                    profile_name(aws), result.status);
    return adopt_answer(aws, &result.out, "credential_process", err);
}

static int from_container(struct aws *aws, const char *url, struct cancel *cancel,
                          struct error *err)
{
    const char *token_file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    scoped(buffer) struct buffer token = { 0 };
    if (token_file && file_read(token_file, FILE_LIMIT, &token, err) < 0)
        return -1;
    scoped(json) json_object *headers =
        json_make("authorization",
                  token.length ? trim(token.bytes) : variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
    scoped(http) struct http http = { 0 };
    struct http_request request = { url, headers, .silence = ENDPOINT_SECONDS, .direct = true };
    if (http_send(&http, &request, cancel, err) < 0)
        return fail_within(err, "the container's credentials: ");
    if (!http_is_success(&http))
        return fail(err, "the container's credentials endpoint answered HTTP %ld; check its role",
                    http.status);
    return adopt_answer(aws, &http.body, "the container's credentials endpoint", err);
}

static int find(struct aws *aws, struct cancel *cancel, struct error *err)
{
    if (!aws->profile && adopt(aws, variable("AWS_ACCESS_KEY_ID"),
                               variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")))
        return 0;
    scoped(json) json_object *profile = read_profile(aws);
    if (json_has(profile, "role_arn") || json_has(profile, "sso_session") ||
        json_has(profile, "sso_start_url"))
        return fail_usage(
            err,
            "the AWS profile `%s` uses a role or SSO; use another, with `credential_process "
            "= aws configure export-credentials --profile %s --format process`",
            profile_name(aws), profile_name(aws));
    if (adopt(aws, json_string(profile, "aws_access_key_id"),
              json_string(profile, "aws_secret_access_key"),
              json_string(profile, "aws_session_token")))
        return 0;
    if (json_has(profile, "credential_process"))
        return from_process(aws, json_string(profile, "credential_process"), cancel, err);

    const char *path = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    scoped(memory) char *url = path ? text_format("http://169.254.170.2%s", path)
                                    : text_copy(variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
    if (url && text_is(profile_name(aws), "default"))
        return from_container(aws, url, cancel, err);
    return fail_usage(
        err,
        "no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give "
        "the profile `%s` keys or a credential_process",
        profile_name(aws));
}

int aws_refresh(struct aws *aws, struct cancel *cancel, struct error *err)
{
    if (aws->key && (!aws->expires || time(NULL) + RENEW_EARLY < aws->expires))
        return 0;
    /* The old ones serve until they do expire. */
    return find(aws, cancel, err) == 0 || (aws->key && time(NULL) < aws->expires) ? 0 : -1;
}

void drop_aws(struct aws *aws)
{
    free(aws->profile);
    free(aws->region);
    free(aws->key);
    free(aws->secret);
    free(aws->token);
}
