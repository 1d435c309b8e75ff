"""The page, in headless Chromium."""

import contextlib
import functools
import http.server
import itertools
import threading

import pytest

from support.console import BAD_SALE, ENDLESS, PASSWORDS, SALE, SHOP, Client, chromium, client_module, serving

pytestmark = pytest.mark.xdist_group("console_browser")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        expect_of_playwright().set_options(timeout=30_000)
        yield started


def expect_of_playwright():
    return client_module("playwright.sync_api").expect


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, or if the page breaks its policy or asks another host for anything."""
    faults = []
    with contextlib.closing(browser.new_context(viewport={"width": 1400, "height": 900})) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request))
        yield page
    assert faults == []


@pytest.fixture
def expect(page):
    return lambda selector: expect_of_playwright()(page.locator(selector))


@pytest.fixture
def server(tmp_path, page):
    with serving(tmp_path, SHOP) as started:
        yield started
        page.close()


def sign_in(page, server, user="upwell", fragment=""):
    page.goto(f"{server.url}/{fragment}")
    page.get_by_label("User").fill(user)
    page.get_by_label("Password").fill(PASSWORDS[user])
    page.keyboard.press("Enter")
    page.wait_for_selector("#console")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def run_sql(page, script):
    page.click("#to-sql")
    page.fill("#sql-text", script)
    page.keyboard.press("Control+Enter")


def test_signing_in_and_out(page, expect, server):
    page.goto(server.url)
    page.get_by_label("Password").fill("a guess")
    press(page, "Sign in")
    expect("#login-error").to_contain_text("the user or the password is wrong")
    expect("#console").to_be_hidden()
    sign_in(page, server)
    page.reload()
    expect("#list span").to_have_text(["by_item", "overall"])
    assert page.evaluate("document.cookie") == ""
    press(page, "Sign out")
    expect("#login").to_be_visible()
    assert "by_item" not in page.content()


def test_a_pipeline_is_shown_and_found(page, expect, server):
    Client(server, "upwell").sql("ALTER MATERIALIZED VIEW overall SET TBLPROPERTIES ('pipeline.name' = 'nightly')")
    sign_in(page, server)
    page.fill("#filter", "night")
    expect("#list span").to_have_text(["overall"])
    page.click("#list a")
    expect("#facts").to_contain_text("nightly")


def test_the_graph_follows_the_lake_and_the_buttons_change_it(page, expect, server):
    client = Client(server, "upwell")
    sign_in(page, server)
    expect(".node .name").to_have_text(["sale", "by_item", "overall"])
    expect(".edge").to_have_count(2)
    client.sql(SALE)
    expect(".node[data-state=STALE] .name").to_have_text(["by_item", "overall"])

    page.click(".node:has-text('overall')")
    expect("#view-name").to_have_text("overall")
    press(page, "Refresh")
    expect(".node[data-state=FRESH]").to_have_count(2)
    assert client.sql("FROM overall")["rows"] == [["19"]]

    press(page, "Suspend")
    expect("#view-state").to_have_text("Fresh · suspended")
    press(page, "Resume")
    expect("#view-state").to_have_text("Fresh")
    page.go_back()
    expect("#view-name").to_have_text("by_item")


def test_history_plan_query_and_errors(page, expect, server):
    client = Client(server, "upwell")
    client.sql(f"{SALE}; REFRESH MATERIALIZED VIEW by_item")
    sign_in(page, server)
    press(page, "Full refresh")
    expect("#tab td:nth-child(2)").to_have_text(["Full", "Incremental", "Full"])
    history = client.get("/api/view", name="by_item").value["history"]
    expect("#tab td:last-child").to_have_text([each["reason"] or "" for each in reversed(history)])
    heights = [float(bar.get_attribute("height")) for bar in page.locator(".plot rect").all()]
    scale = max(heights) / max(each["duration_ms"] for each in history)
    assert heights == pytest.approx([each["duration_ms"] * scale for each in history], abs=2)

    client.sql(BAD_SALE)
    press(page, "Refresh")
    expect("#view-error").to_contain_text("plenty")
    expect(".plot rect[data-state=FAILED]").to_have_count(1)
    press(page, "Plan")
    expect("#tab pre").to_have_text(client.get("/api/plan", name="by_item").value["plan"])
    press(page, "Query")
    expect("#tab pre").to_have_text("SELECT item, sum(amount::INT) AS total FROM sale GROUP BY item")

    client.sql("DELETE FROM sale WHERE amount = 'plenty'; REFRESH MATERIALIZED VIEW by_item")
    expect("#view-error").to_be_hidden()


def test_a_reader_has_no_buttons_to_press(page, expect, server):
    sign_in(page, server, "reader")
    expect("#actions button:disabled").to_have_count(3)
    run_sql(page, SALE)
    expect("#sql-result").to_contain_text("this user can only read")


def test_the_sql_box_fills_an_empty_lake(page, expect, tmp_path):
    with serving(tmp_path, "SELECT 1") as server:
        sign_in(page, server)
        run_sql(page, page.inner_text("#no-views pre") + "INSERT INTO orders VALUES ('north', 1), (NULL, 2)")
        expect("#sql-summary").to_contain_text("2 rows changed")
        run_sql(page, "FROM orders ORDER BY amount")
        expect("#sql-result td").to_have_text(["north", "1", "NULL", "2"])
        run_sql(page, ENDLESS)
        press(page, "Cancel")
        expect("#sql-summary").to_contain_text("Cancelled")
        run_sql(page, "FROM range(5000)")
        expect("#sql-summary").to_contain_text("The first 1,000 rows")
        page.click("#to-views")
        expect("#view-name").to_have_text("revenue")
        expect("#view-state").to_have_text("Fresh")
        server.kill()
        expect("#trouble").to_contain_text("The server does not answer")


def test_users_text_stays_text(page, expect, server):
    markup = "<img src=x id=forged>&amp;#"
    name = f'"{markup}"'
    client = Client(server, "upwell")
    client.sql(f"CREATE MATERIALIZED VIEW {name} AS SELECT amount::INT AS {name} FROM sale")
    client.sql(f"INSERT INTO sale VALUES ('tea', '{markup}')")
    sign_in(page, server)
    page.click("#list a:has-text('forged')")
    expect("#view-name").to_have_text(name)
    expect(".node[aria-current=true] title").to_have_text(name)
    press(page, "Refresh")
    expect("#view-error").to_contain_text(markup)
    expect("#tab tbody").to_contain_text(markup)
    for tab in ("Plan", "Query"):
        press(page, tab)
        expect("#tab pre").to_contain_text(markup)
    run_sql(page, f"SELECT '{markup}' AS {name}")
    expect("#sql-result th").to_contain_text(markup)
    expect("#sql-result td").to_have_text(markup)
    expect("#forged").to_have_count(0)


def test_another_sites_page_cannot_use_the_login(page, server, tmp_path):
    sign_in(page, server)
    (tmp_path / "site").mkdir()
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        # Another port of the same host, to which even a strict cookie is no obstacle.
        page.goto(f"http://127.0.0.1:{site.server_port}")
        site.shutdown()
    submit = """action => document.body
        .appendChild(Object.assign(document.createElement("form"), { action, method: "post" }))
        .submit()"""
    with page.expect_response("**/api/logout") as refused:
        page.evaluate(submit, f"{server.url}/api/logout")
    assert "cookie" in refused.value.request.all_headers()
    assert refused.value.status == 403


def test_hundreds_of_views(page, expect, tmp_path):
    def definition(at):
        sources = {f"v{at // 2:03}", f"v{at // 5:03}"} if at else {"sale"}
        return f"CREATE MATERIALIZED VIEW v{at:03} BUILD DEFERRED AS " + " UNION ALL ".join(
            map("FROM {}".format, sources)
        )

    with serving(tmp_path, ";".join([SHOP, *map(definition, range(200))])) as server:
        sign_in(page, server, fragment="#view=v001")
        expect("#list a").to_have_count(202)
        expect("#graph-note").to_contain_text("60 of 203")
        expect(".node[aria-current=true]").to_be_in_viewport()
        boxes = page.locator(".node rect").evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")
        assert len(boxes) == 60
        for one, other in itertools.combinations(boxes, 2):
            assert abs(one["x"] - other["x"]) > one["width"] or abs(one["y"] - other["y"]) > one["height"]

        page.goto(f"{server.url}/#view=v150")
        expect("#list [aria-current=true]:has-text('v150')").to_be_in_viewport()
        page.fill("#filter", "V19")
        expect("#list a").to_have_count(10)
        page.click("#list a:has-text('v199')")
        expect(".node[aria-current=true] .name").to_have_text("v199")
        expect(".node[aria-current=true]").to_be_in_viewport()
        page.fill("#filter", "")
        page.click("#counts [data-state=FRESH]")
        expect("#list span").to_have_text(["by_item", "overall"])
        page.close()
