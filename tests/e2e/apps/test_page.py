"""The page in Chromium. With REIN_SCREENSHOTS=1, each test leaves some in its scratch folder."""

import json
import threading

import pytest
from browsing import PHONE, Page, Relay, chromium
from harness import eventually
from scripted import call, dropped, held, http_error, say, stall, think, with_usage
from selenium.webdriver.common.keys import Keys
from served import TOKEN, Served

CODE = (
    'def total(prices, rate):\n    """With tax."""\n    net = sum(prices)\n    return net * rate\n'
)
EDIT = call("edit_file", path="cart.py", old_text="net * rate", new_text="net * (1 + rate)")
REPORT = """Fixed. `total` gave **only the tax**, and now gives the sum *with* it.

| Prices | Rate | Before | Now |
|---|--:|--:|--:|
| 40, 60 | 0.2 | 20 | 120 |

- No caller had to change.
  1. See [the docs](https://docs.example/tax_(rates)).

```python
assert total([40, 60], 0.2) == 120
```"""
MARKUP = "<img src=x onerror=document.title=1><script>document.title=1</script>"
ASKER = r"""
REIN_PLUGIN("asker", "1");
REIN_TOOL(ask, "none", "Ask.", REIN_STRING(question, "Q."))
{
    return rein_printf(call, "%s", call->ask(call, question) ?: "stopped");
}
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def page(browser, rein):
    rein.configure(serve={"workspaces": str(rein.root / "all"), "drain_seconds": 0.1})
    page = Page(browser, rein.root)
    yield page
    faults = page.faults()
    browser.get("about:blank")
    assert not faults


def paste_token(page, token=TOKEN):
    page.see("#token").send_keys(token, Keys.ENTER)


def workspace_of(page):
    return page.folder / "all" / page.browser.current_url.partition("#session=")[2]


def has_steered(page):
    return page.run("return performance.getEntries().some(it => it.name.endsWith('/steer'))")


def upload(page, opener, name, text):
    (page.folder / "mine").mkdir(exist_ok=True)
    (page.folder / "mine" / name).write_text(text)
    page.run("picker.click = () => {}")  # the system's own dialog is out of a test's reach
    page.see(opener).click()
    page.all("#picker")[0].send_keys(str(page.folder / "mine" / name))


def test_a_task_at_a_desk_by_keyboard(rein, model, page):
    release = threading.Event()
    model.script(
        with_usage(think("Read first.") + call("read_file", path="cart.py"), input=1200, output=34),
        held(say("The rate is applied to the sum, ", "but never added.") + EDIT, release),
        call("read_file", path=".env") + call("bash", command="rm cart.py"),
        with_usage(say(REPORT), input=300, cache_read=1200, output=96),
        stall("Let me think"),
    )
    with Served(rein, on_terminal=True) as served:
        link = served.next_link()
        page.visit(link)
        page.see("#welcome")
        assert "code" not in page.browser.current_url
        assert TOKEN not in page.run("return JSON.stringify(localStorage)")
        page.shoot("welcome")

        page.see("#draft").send_keys("Fix the tax in")
        upload(page, "#attach", "cart.py", CODE)
        page.see("#toast", "Uploaded 1 file")
        file = workspace_of(page) / "cart.py"
        page.tab_to("Message")
        page.keys(Keys.ENTER)
        page.see(".prose", "but never added.")
        page.keys("Keep the signature", Keys.ENTER)
        page.see("#queued", "Keep the signature")
        eventually(lambda: has_steered(page))
        release.set()

        page.see(".card button:enabled")
        page.see("#sessions .waiting")
        assert page.texts(".card .added") == ["+    return net * (1 + rate)"]
        assert page.texts(".card dt") == ["path"]
        page.keys(Keys.ENTER, " ")  # keys in flight answer nothing
        page.shoot("approval")
        assert file.read_text() == CODE
        page.tab_to("Allow")
        page.keys(Keys.ENTER)

        page.see(".card:focus", "rm cart.py")
        page.tab_to("If not, say why (optional)")
        page.keys("I need it", Keys.ENTER)
        page.see(".end", "1 file changed")
        assert "I need it" in model.requests[3].last.text and "1 + rate" in file.read_text()
        assert "Keep the signature" in model.requests[2].last.text and not page.texts("#queued li")
        assert page.texts(".badge") == ["allowed", "approved", "denied", "refused"]
        rounds = page.texts(".round")
        assert rounds[0].startswith("Round 1 · 1.2K in · 34 out · ") and rounds[0].endswith("s")
        assert rounds[3].startswith("Round 4 · 1.5K in (1.2K cached) · 96 out")
        assert page.texts(".prose :is(strong, em, td.right, figure pre)") == [
            *("only the tax", "with", "0.2", "20", "120"),
            "assert total([40, 60], 0.2) == 120",
        ]
        assert page.see("ul ol a").get_attribute("href") == "https://docs.example/tax_(rates)"
        page.shoot("done")

        page.tab_to("Review")
        page.keys(Keys.ENTER)
        page.see("#changes .removed", "net * rate")
        page.shoot("changes")
        page.tab_to("Undo")
        page.keys(Keys.ENTER)
        page.see("#changes:not([aria-busy])", "There is nothing to show")
        assert file.read_text() == CODE
        page.keys(Keys.TAB, Keys.ENTER)
        page.see("#changes .added", "1 + rate")
        page.keys(Keys.ESCAPE)

        page.tab_to("Message")
        page.keys("And more", Keys.ENTER)
        page.see(".prose", "Let me think")
        page.tab_to("Stop")
        page.keys(Keys.ENTER)
        page.see(".end", "Stopped")

        said = page.texts(".user, .round, .badge")
        page.visit(f"{served.url}/")
        page.see("#sessions a", "Fix the tax in cart.py").send_keys(Keys.ENTER)
        page.see(".end", "Stopped")
        assert page.texts(".user, .round, .badge") == said

        page.see("#delete").send_keys(Keys.ENTER)
        page.keys(Keys.TAB, Keys.ENTER)
        page.see("#sessions", "No sessions yet")
        assert not file.parent.exists()
        page.see("#sign-out").send_keys(Keys.ENTER)
        page.see("#token")
        page.visit(link)
        page.see("#door-fault", "used up")


def test_a_phone_that_sleeps_and_loses_its_network(rein, model, page):
    asleep, offline = threading.Event(), threading.Event()
    fields = {
        "name": {"type": "string", "title": "Name", "description": "Who travels"},
        "seats": {"type": "integer", "minimum": 1},
        "side": {"type": "string", "enum": ["window", "aisle"], "default": "aisle"},
        "meal": {"type": "boolean"},
        "bags": {"type": "array", "items": {"enum": ["small", "large"]}},
    }
    question = {"message": "Book it?", "schema": {"properties": fields, "required": ["name"]}}
    lines = "".join(f"line {number} {'wide ' * (number % 20)}\n" for number in range(80))
    model.script(
        held(say("Starting.") + call("write_file", path="notes/long.txt", content=lines), asleep),
        call("ask", question=json.dumps(question)),
        held(say(REPORT), offline),
    )
    plugin = rein.build_plugin("asker", ASKER)
    with Served(rein, "-p", "default", "-p", plugin) as served, Relay(served.port) as network:
        page.visit(network.url, PHONE)
        paste_token(page, "wrong")
        page.see("#door-fault", "does not know that token")
        page.shoot("door")
        page.see("#token").clear()
        paste_token(page)
        page.see("#draft").send_keys("Plan my trip", Keys.ENTER, "to Oslo")
        page.press("Send")
        page.see(".prose", "Starting.")
        assert model.requests[0].last.text.startswith("Plan my trip\nto Oslo")

        page.browser.minimize_window()
        eventually(lambda: page.run("return document.hidden"))
        asleep.set()
        eventually(lambda: served("GET", "/v1/sessions")["sessions"][0]["state"] == "waiting")
        assert not page.all(".card")
        page.browser.maximize_window()
        allow = page.see(".card button:enabled", "Allow")
        in_view = (
            "const box = arguments[0].getBoundingClientRect();"
            "return arguments[0].contains(document.elementFromPoint(box.x + 9, box.y + 9))"
        )
        assert page.run(in_view, allow) and page.run(in_view, page.see(".card .added"))
        assert allow.rect["height"] >= 44
        page.shoot("approval")
        allow.click()

        page.see(".card", "Book it?")
        page.see(".card input").send_keys("Ada")
        seats = page.see(".card [type=number]")
        seats.send_keys("0")
        page.press("Send", ".card")
        page.see(".card .fault", "do not fit")
        page.shoot("question")
        seats.send_keys("2")
        page.all(".card [type=checkbox]")[2].send_keys(" ")
        page.press("Send", ".card")
        page.see(".prose", "Fixed.")
        values = json.loads(model.requests[2].last.text)["values"]
        assert values == dict(name="Ada", seats=2, side="aisle", meal=False, bags=["large"])

        network.cut()
        page.see("#offline")
        page.see("#draft").send_keys("Kept")
        page.press("Steer")
        page.see("#toast", "cannot be reached")
        assert page.see("#draft").get_property("value") == "Kept"
        offline.set()
        network.is_cut = False
        page.see(".end", "Done")
        assert len(page.all(".round")) == 3 and len(page.all(".user")) == 1
        page.shoot("done")

        page.see("#show-files").click()
        page.press("notes", "#entries")
        page.press("long.txt", "#entries")
        eventually(lambda: (rein.root / "long.txt").exists())
        assert (rein.root / "long.txt").read_text() == lines
        upload(page, "#upload", "long.txt", "mine")
        page.see("#confirm", "Replace long.txt?")
        page.shoot("files")
        assert (workspace_of(page) / "notes/long.txt").read_text() == lines
        page.press("Replace", "#confirm")
        page.see("#entries", "4 B")
        page.see("#files [data-closes]").click()

        page.see("#menu").click()
        page.see("#sessions a", "Plan my trip")
        page.shoot("sessions")
        page.keys(Keys.ENTER)
        page.see("#welcome")


def test_a_plan_a_subagent_a_retry_and_a_message_that_comes_too_late(rein, model, page):
    model.script(
        call("task", prompt="Look around", read_only=True),
        say("Nothing here."),
        dropped(say("Void", *["x" * 100] * 20), 2000),
        say("1. Count"),
        call("bash", command="seq 20; sleep 600"),
    )
    with Served(rein, "-p", "default", "-p", "agent") as served:
        page.visit(served.url)
        paste_token(page)
        page.see("#mode").send_keys("Plan")
        page.see("#draft").send_keys("Plan it", Keys.ENTER)
        page.see(".card li", "Count")
        assert page.texts(".call .prose") == ["Nothing here."]
        assert page.texts("#transcript > .reply .prose") == ["", "Count"]
        page.press("Go auto")
        page.see(".live", "20")
        assert page.see("#mode").get_property("value") == "auto"
        page.see("#draft").send_keys("Late", Keys.ENTER)
        eventually(lambda: has_steered(page))
        page.press("Stop")
        page.see(".end", "Too late for this turn: Late")
        assert page.see("#draft").get_property("value") == "Late"

        page.see("#mode").send_keys("Ask")
        page.see("#new").click()
        page.see("#welcome")
        assert page.see("#draft").get_property("value") == ""
        page.browser.back()
        page.see(".end")
        assert page.see("#draft").get_property("value") == "Late"
        assert page.see("#mode").get_property("value") == "ask"


def test_a_clearing_is_told_of(rein, model, page):
    model.attach(rein, context_window=40_000)
    long = [call("bash", command=f"seq -f %070g {count}") for count in range(200, 205)]
    model.script(*long, *long, with_usage(call("ls"), input=31_000), say("done"))
    with Served(rein, "--mode", "auto") as served:
        page.visit(served.url)
        paste_token(page)
        page.see("#draft").send_keys("Count", Keys.ENTER)
        page.see(".note", "cleared to make room")


def test_text_stays_text_and_other_sites_stay_out(rein, model, page):
    links = "[a](javascript:alert(1)) [b](data:text/html,x) ![c](http://other.example/c.png)"
    name = "<img src=x>#?%.html"
    model.script(
        think(MARKUP)
        + say(f"{MARKUP}\n\n{links}\n\n# {MARKUP}")
        + call("write_file", path=name, content=f"{MARKUP}\n++ b/fake\nsafe\u202e\n"),
        http_error(400, MARKUP),
    )
    with Served(rein) as served:
        page.visit(served.url)
        paste_token(page)
        page.see("#draft").send_keys(MARKUP, Keys.ENTER)
        page.see(".card button:enabled")
        assert page.texts(".card .added") == [f"+{MARKUP}", "+++ b/fake", "+safe\\u202e"]
        page.press("Go auto")
        page.see(".end[data-status=failed]", MARKUP)
        assert page.see("#mode").get_property("value") == "auto"
        page.see(".call summary").click()
        page.see(".call dd", MARKUP)
        page.shoot("markup")
        page.see("#show-files").click()
        page.press(name, "#entries")
        saved = eventually(lambda: list(rein.root.glob("*.html")))
        assert saved[0].read_text().startswith(MARKUP) and len(page.browser.window_handles) == 1
        assert not page.all("body script, img:not([src='page/icon.svg'])")
        assert page.texts("#transcript a") == ["c"] and "<img" in page.browser.title

        # No input makes the renderer fail or hang, and none loses a word.
        lost = page.run("""return import("./page/markdown.js").then(({markdown}) => {
            const pieces = ["*", "**", "_", "`", "```", "~~", "[", "]", "|", "\\n|-|\\n", "\\n",
                            "\\n- ", "\\n1. ", "\\n> ", "\\n# ", " ", "  ",
                            "\\\\", "\\r", "\\u2028", "W", "W"];
            let seed = 1;
            const pick = () => pieces[(seed = seed * 48271 % 2147483647) % pieces.length];
            const texts = Array.from({length: 2000}, () => Array.from({length: 40}, pick).join(""));
            texts.push(...["> ", "- ", "[a](", "`", " "].map(it => it.repeat(20000) + "W"));
            const words = (text) => text.split("W").length;
            return texts.filter(text => words(markdown(text).textContent) !== words(text));
        })""")
        assert not lost and not page.faults()

        # The name other.example leads to this server, as after DNS rebinding.
        credential = page.run("return localStorage['rein / credential']")
        page.visit(f"http://other.example:{served.port}/")
        page.see("#token")
        create = """return fetch("/v1/sessions", {method: "POST", headers: arguments[0]})
            .then(response => response.status)"""
        assert page.run(create, {}) == 401
        assert page.run(create, {"Authorization": f"Bearer {credential}"}) == 401
        assert served("GET", "/v1/sessions")["count"] == 1

        page.visit(served.url)
        page.see("#draft").send_keys("Not lost")
        served("DELETE", "/v1/sign-in", Authorization=f"Bearer {credential}")
        page.keys(Keys.ENTER)
        page.see("#door-fault", "signed out")
        paste_token(page)
        assert page.see("#draft").get_property("value") == "Not lost"
