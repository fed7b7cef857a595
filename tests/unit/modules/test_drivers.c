/* A model API and a source that the core has never heard of. */
#include "api/model.h"
#include "api/source.h"
#include "unit/unit.h"

static json_object *say_name(struct model *model, const struct request *, const struct listener *,
                             struct cancel *, bool *, struct error *)
{
    return json_make("type", "assistant", "text", model->driver->api, "stop", "end");
}

static json_object *echo_source(const struct fetch *fetch, struct error *)
{
    return json_new_text(fetch->source);
}

static const struct model_driver first = { "first", .ask = say_name },
                                 second = { "second", .ask = say_name };
static const struct source_driver echo = { "echo://", .identify = echo_source };
static const struct modules modules = {
    .models = (const struct model_driver *const[]){ &first, &second, NULL },
    .sources = (const struct source_driver *const[]){ &echo, NULL },
};

static void a_providers_api_chooses_the_driver(void **)
{
    static const char *const cases[][2] = { { "plain/a", "first" }, { "other/a", "second" } };
    scoped(json) json_object *written =
        json_literal("{\"providers\":{\"plain\":{},\"other\":{\"api\":\"second\"}}}");
    struct config config = { &modules, .written = written };
    struct error err;
    for (size_t i = 0; i < countof(cases); i++) {
        scoped(model) struct model *model = model_open(&config, cases[i][0], &err);
        assert_string_equal(model->name, cases[i][0]);
        scoped(json) json_object *reply =
            model_ask(model, &(struct request){ 0 }, NULL, NULL, &(bool){ 0 }, &err);
        assert_string_equal(json_string(reply, "text"), cases[i][1]);
    }
}

static void a_sources_prefix_chooses_the_driver(void **)
{
    struct config config = { .modules = &modules };
    struct error err;
    scoped(json) json_object *sources = json_literal("[\"echo://host/name\"]");
    scoped(json) json_object *identities = inputs_identify(&config, sources, NULL, &err);
    assert_string_equal(json_string(identities, "name"), "echo://host/name");

    assert_null(fetch_shared(&config, sources, NULL, NULL, &err));
    assert_string_equal(err.text, "no module can fetch echo://host/name");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_providers_api_chooses_the_driver),
                                        cmocka_unit_test(a_sources_prefix_chooses_the_driver) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
