/* load_skill, for the Agent Skills in the folders that the config shares with this plugin. */
#include <fts.h>

#include "catalog.h"
#include "skill.h"

REIN_PLUGIN("skills", REIN_VERSION);

enum { LISTED_FILES = 40 };

static json_object *describe(json_object *catalog)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    fputs("Get a skill's instructions. When one fits the task, load it before anything else.", out);
    json_object_object_foreach(catalog, name, entry)
        fprintf(out, "\n- %s: %s", name, catalog_field(entry, "description"));
    json_object *description = fclose(out) == 0 ? json_object_new_string(text) : NULL;
    free(text);
    return description;
}

static int declare(rein_call *call, json_object *catalog)
{
    json_object *tool = json_tokener_parse(
        "{\"tool\":\"load_skill\",\"effects\":\"read\",\"input_schema\":{\"type\":\"object\","
        "\"properties\":{\"name\":{\"type\":\"string\",\"enum\":[]}},\"required\":[\"name\"]}}");
    json_object *names = NULL;
    json_pointer_get(tool, "/input_schema/properties/name/enum", &names);
    json_object_object_foreach(catalog, name, entry) {
        (void)entry;
        json_object_array_add(names, json_object_new_string(name));
    }
    json_object_object_add(tool, "description", describe(catalog));
    int status = call->declare(call, json_object_to_json_string(tool));
    json_object_put(tool);
    return status;
}

REIN_START
{
    json_object *catalog = call->state = json_object_new_object();
    json_object *roots = json_tokener_parse(call->setting(call, "shared") ?: "[]");
    bool listed = json_object_is_type(roots, json_type_array);
    for (size_t i = 0; listed && i < json_object_array_length(roots); i++)
        catalog_scan(catalog, json_object_get_string(json_object_array_get_idx(roots, i)), call);
    json_object_put(roots);
    return json_object_object_length(catalog) ? declare(call, catalog) : 0;
}

REIN_STOP
{
    json_object_put(call->state);
    return 0;
}

/* Skills name their own folder in either of these ways. */
static void print_body(rein_call *call, const char *body, const char *folder)
{
    static const char *const marks[] = { "{baseDir}", "${CLAUDE_SKILL_DIR}" };
    const char *unprinted = body;
    for (const char *at = body; *at; at++) {
        for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
            if (strncmp(at, marks[i], strlen(marks[i])) != 0)
                continue;
            rein_printf(call, "%.*s%s", (int)(at - unprinted), unprinted, folder);
            unprinted = at + strlen(marks[i]);
        }
    }
    rein_printf(call, "%s", unprinted);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void print_files(rein_call *call, const char *folder)
{
    FTS *walk = fts_open((char *[]){ (char *)folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    int count = 0;
    for (FTSENT *entry; walk && count <= LISTED_FILES && (entry = fts_read(walk));) {
        const char *name = entry->fts_name;
        if (entry->fts_level && (*name == '.' || strcmp(name, "__pycache__") == 0))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F && strcmp(name, "SKILL.md") != 0)
            rein_printf(call, " %s",
                        ++count > LISTED_FILES ? "..." : entry->fts_path + strlen(folder) + 1);
    }
    if (walk)
        fts_close(walk);
}

REIN_DYNAMIC("read")
{
    const char *name = call->argument(call, "name");
    const char *folder = catalog_field(json_object_object_get(call->state, name), "folder");
    if (!folder)
        return rein_fail(call, "there is no skill %s", name);
    struct skill skill;
    int status = skill_read(&skill, folder);
    if (status < 0) {
        (void)rein_fail(call, "cannot load %s/SKILL.md: %s", folder, skill.fault);
    } else {
        rein_printf(call, "The skill's files, read-only, are in %s: SKILL.md", folder);
        print_files(call, folder);
        rein_printf(call, "\n\n");
        print_body(call, skill.body, folder);
    }
    skill_free(&skill);
    return status;
}
