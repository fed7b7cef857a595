/* libcurl can sign, but Debian 12's encodes the path once where Bedrock wants it twice. */
#include <openssl/hmac.h>

#include "base/digest.h"
#include "net/aws.h"

enum { MAC_SIZE = 32 };

static void chain(uint8_t mac[MAC_SIZE], const void *key, size_t key_length, const char *text)
{
    uint8_t next[MAC_SIZE];
    HMAC(EVP_sha256(), key, (int)key_length, (const uint8_t *)text, strlen(text), next, NULL);
    memcpy(mac, next, MAC_SIZE);
}

static void add_canonical_request(struct buffer *out, struct buffer *names,
                                  const struct http_request *request, const char *path, bool is_s3)
{
    static const char *const signable[] = { "content-type", "host", "x-amz-content-sha256",
                                            "x-amz-date", "x-amz-security-token" };
    struct sha256 payload =
        request->body ? sha256_of(request->body->bytes, request->body->length) : sha256_of("", 0);
    if (is_s3)
        json_set(request->headers, "x-amz-content-sha256", payload.hex);
    const char *query = strchrnul(path, '?');
    scoped(memory) char *once = strndup(path, (size_t)(query - path)),
                        *twice = url_encode(once, "/");
    buffer_printf(out, "%s\n%s\n%s\n", request->body ? "POST" : "GET",
                  !*once  ? "/"
                  : is_s3 ? once
                          : twice,
                  query + (*query == '?'));
    for (size_t i = 0; i < countof(signable); i++)
        if (json_has(request->headers, signable[i])) {
            buffer_printf(out, "%s:%s\n", signable[i], json_string(request->headers, signable[i]));
            buffer_printf(names, "%s%s", names->length ? ";" : "", signable[i]);
        }
    buffer_printf(out, "\n%s\n%s", names->bytes, payload.hex);
}

void aws_sign(const struct aws *aws, const struct http_request *request, const char *service,
              time_t now)
{
    char moment[20], day[12];
    struct tm utc;
    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
    strftime(day, sizeof day, "%Y%m%d", &utc);
    const char *scheme_end = strstr(request->url, "://"),
               *authority = scheme_end ? scheme_end + 3 : request->url;
    scoped(memory) char *host = strndup(authority, strcspn(authority, "/?"));
    json_set(request->headers, "host", host);
    json_set(request->headers, "x-amz-date", moment);
    json_set(request->headers, "x-amz-security-token", aws->token);

    scoped(buffer) struct buffer canonical = { 0 }, names = { 0 }, header = { 0 };
    add_canonical_request(&canonical, &names, request, authority + strlen(host),
                          text_is(service, "s3"));
    scoped(memory) char *scope = text_format("%s/%s/%s/aws4_request", day, aws->region, service);
    scoped(memory) char *statement = text_format("AWS4-HMAC-SHA256\n%s\n%s\n%s", moment, scope,
                                                 sha256_of(canonical.bytes, canonical.length).hex);
    scoped(memory) char *secret = text_format("AWS4%s", aws->secret);
    uint8_t mac[MAC_SIZE];
    chain(mac, secret, strlen(secret), day);
    chain(mac, mac, sizeof mac, aws->region);
    chain(mac, mac, sizeof mac, service);
    chain(mac, mac, sizeof mac, "aws4_request");
    chain(mac, mac, sizeof mac, statement);

    buffer_printf(&header,
                  "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=", aws->key,
                  scope, names.bytes);
    hex_add(&header, mac, sizeof mac);
    json_set(request->headers, "authorization", header.bytes);
}
