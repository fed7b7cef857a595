/* A session as one HTML page, with no script and nothing to fetch. */
#include "api/image.h"
#include "api/session.h"
#include "base/file.h"
#include "rein/report.h"

enum { CHART_HEIGHT = 100, FOLDED_LENGTH = 1500 };

static const char opening[] =
    "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<meta name=viewport content='width=device-width'>\n<style>\n"
    ":root{color-scheme:light dark}body{font:15px/1.5 system-ui,sans-serif;max-width:56rem;margin:2rem auto;padding:0 1rem}\n"
    "th{text-align:left;padding-right:2rem;font-weight:500;opacity:.7;white-space:nowrap}td{overflow-wrap:anywhere}\n"
    "svg{width:100%;height:9rem;background:#8881}rect{fill:#38c}line{stroke:#d44;vector-effect:non-scaling-stroke}\n"
    "details{border-left:3px solid #8886;margin:.7rem 0;padding:.1rem .8rem}summary{font-weight:600;cursor:pointer}\n"
    ".user{border-color:#38c;background:#38c1}.assistant{border-color:#3a6}.failure{border-color:#d44}.note{opacity:.7}\n"
    "pre{white-space:pre-wrap;overflow-wrap:anywhere;margin:.3rem 0;font-size:13px}.user pre,.assistant pre{font:inherit}\n"
    "ins,del{display:block;text-decoration:none;background:#3a63}del{background:#d443}img{max-width:100%}\n</style>\n";

struct page {
    FILE *out;
    const char *folder;
};

static void put_bytes(FILE *out, const char *bytes, size_t length)
{
    scoped(buffer) struct buffer safe = { 0 };
    text_escape(&safe, bytes, length);
    for (const char *at = buffer_text(&safe); *at; at++)
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
}

static void put(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    put_bytes(out, text, strlen(text));
    fputs(after, out);
}

static void put_chart(FILE *out, json_object *context)
{
    json_object *rounds = json_get(context, "rounds");
    double window = json_number(context, "window", 0), largest = json_number(context, "largest", 0);
    /* A window far above the largest context would flatten the bars. */
    bool shows_window = window > 0 && window <= 4 * largest;
    double top = 1.05 * (shows_window && window > largest ? window : largest) + 1;
    size_t width = json_count(rounds) > 20 ? json_count(rounds) : 20;
    fprintf(
        out,
        "<h2>Context per round</h2>\n<svg role=img aria-label='Context per round' viewBox='0 0 %zu %d' "
        "preserveAspectRatio=none>\n",
        width, CHART_HEIGHT);
    json_each(tokens, rounds) {
        double height = json_object_get_double(tokens) / top * CHART_HEIGHT;
        fprintf(
            out,
            "<rect x=%zu y=%.1f width=%s height=%.1f><title>round %zu: %s tokens</title></rect>\n",
            tokens_index, CHART_HEIGHT - height, width > 200 ? "1" : ".85", height,
            tokens_index + 1, json_dump(tokens));
    }
    double level = CHART_HEIGHT * (1 - window / top);
    if (shows_window)
        fprintf(out, "<line x1=0 x2=%zu y1=%.1f y2=%.1f></line>\n", width, level, level);
    fprintf(out, "</svg>\n<p>The tallest bar is %.0f tokens.%s</p>\n", largest,
            shows_window ? " The line is the window." : "");
}

static void put_diff(FILE *out, const char *diff)
{
    fputs("<pre>", out);
    for (const char *end; *diff; diff = end + (*end == '\n')) {
        end = strchrnul(diff, '\n');
        const char *tag = *diff == '+' ? "ins" : *diff == '-' ? "del" : "div";
        fprintf(out, "<%s>", tag);
        put_bytes(out, diff, (size_t)(end - diff) - (end > diff && end[-1] == '\r'));
        fprintf(out, "</%s>", tag);
    }
    fputs("</pre>\n", out);
}

static void put_image(const struct page *page, json_object *image)
{
    scoped(memory) char *folder = path_absolute(page->folder, "images"),
                        *url = image_encode(folder, image, true);
    if (url)
        put(page->out, "<img alt='from a tool' src='", url, "'>\n");
    else
        fputs("<p>An image is missing.</p>\n", page->out);
}

static void put_event(void *context, json_object *event)
{
    const struct page *page = context;
    scoped(json) json_object *entry = transcript_entry(event);
    if (!entry)
        return;
    const char *kind = json_string(entry, "kind") ?: "note",
               *text = json_string(entry, "text") ?: "";
    bool is_folded = text_is(kind, "result") && strlen(text) > FOLDED_LENGTH;
    fprintf(page->out, "<details class=%s%s>", kind, is_folded ? "" : " open");
    put(page->out, "<summary>", json_string(entry, "title"), "</summary>\n");
    if (*text)
        put(page->out, "<pre>", text, "</pre>\n");
    if (json_has(entry, "diff"))
        put_diff(page->out, json_string(entry, "diff"));
    json_each(image, json_get(entry, "images"))
        put_image(page, image);
    fputs("</details>\n", page->out);
}

int page_write(FILE *out, const char *folder, json_object *report, struct error *err)
{
    scoped(json) json_object *phrases = report_phrases(report);
    fputs(opening, out);
    put(out, "<title>rein: ", json_string(report, "id"), "</title>\n");
    put(out, "<h1>Session ", json_string(report, "id"), "</h1>\n<table>\n");
    json_each_member(label, phrase, phrases) {
        put(out, "<tr><th>", label, "");
        put(out, "<td>", json_text(phrase), "\n");
    }
    fputs("</table>\n", out);
    put_chart(out, json_get(report, "context"));
    fputs("<h2>Transcript</h2>\n", out);
    return session_read(folder, &(struct listener){ put_event, &(struct page){ out, folder } },
                        NULL, err);
}
