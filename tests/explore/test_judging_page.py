"""Judging in headless Chromium: every mark reaches its own judge, list and file, whatever happens on the way."""

import json
import resource
import sys
from contextlib import ExitStack
from pathlib import Path

import filelock
import pytest
from playwright.sync_api import expect

from kaug.explore.judging.marks import MarksFile
from tests.support.browsing import Explorer, Tunnel
from tests.support.explorers import FIRST, SECOND

EATEN = [key for key, _ in FIRST.ask("objects", "eat", 40)]
POSTS = "**/api/marks?*"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    FIRST.save(folder / "first.zarr")
    SECOND.save(folder / "second.zarr")
    return folder


@pytest.fixture
def start(models, tmp_path, monkeypatch):
    """A function that starts an explorer with a new token, and with its marks in the test's folder."""
    monkeypatch.delenv("KAUG_TOKEN", raising=False)
    with ExitStack() as stack:

        def started(marks="marks.json", port=0, model="first.zarr"):
            return stack.enter_context(Explorer(tmp_path, models / model, "--marks", marks, port=port))

        yield started


@pytest.fixture
def file(tmp_path):
    """The steady explorer's marks file, which doesn't exist yet."""
    return tmp_path / "marks.json"


@pytest.fixture
def steady(start, file):
    """An explorer for a test that doesn't stop it. None is shared, since a closed page's marks can arrive late."""
    return start(marks=file)


def opened(profile, explorer, judge="ada"):
    page = profile.new_page()
    page.goto(explorer.address("judge", judge=judge, ask="objects", item="eat"))
    expect(page.locator(".sheet tbody tr")).to_have_count(40)
    return page


def says(page, text):
    expect(page.get_by_role("status")).to_have_text(text)


def notice(page):
    return page.get_by_label("Unsaved marks")


def button(page, rank, verdict):
    return page.get_by_role("button", name=f"{EATEN[rank]} is {verdict}", exact=True)


def wait_until(page, condition):
    for _ in range(600):
        if condition():
            return
        page.wait_for_timeout(100)
    pytest.fail("it didn't happen within a minute")


def saved(path):
    """The file's rows as judge, rank in the list of what we eat, and verdict."""
    rows = json.loads(path.read_text())["marks"]
    return sorted((row["judge"], EATEN.index(row["answer"]), row["right"]) for row in rows)


@pytest.mark.parametrize("enter", [False, True])
def test_another_name_gets_its_own_sheet(profile, steady, file, enter):
    page = opened(profile, steady)
    page.keyboard.type("yy")
    page.get_by_label("Judge", exact=True).fill("bob")
    assert page.locator("[aria-pressed=true]").count() == 0
    if enter:
        page.keyboard.press("Enter")
    button(page, 0, "wrong").click()
    says(page, "1 of 40 marked, 0 right")
    assert saved(file) == [("ada", 0, True), ("ada", 1, True), ("bob", 0, False)]
    page.reload()
    expect(page.get_by_label("Judge", exact=True)).to_have_value("bob")
    page.get_by_label("Judge", exact=True).fill(" ADA ")
    says(page, "2 of 40 marked, 2 right")
    button(page, 1, "wrong").click()
    says(page, "2 of 40 marked, 1 right")
    assert saved(file) == [("ada", 0, True), ("ada", 1, False), ("bob", 0, False)]


def test_a_slow_sheet_neither_leaves_the_last_judges_up_nor_takes_a_name_for_marks(profile, steady, file):
    page = opened(profile, steady)
    page.keyboard.type("y")
    says(page, "1 of 40 marked, 1 right")
    held = []
    is_slow = True  # for every request: on a busy machine, the pause after typing asks for the sheet before the click
    page.route("**/api/sheet?*", lambda route: held.append(route) if is_slow else route.continue_())
    with page.expect_request("**/api/sheet?*"):
        page.get_by_label("Judge", exact=True).fill("bob")
        page.get_by_role("button", name="Open list").click()
    assert page.locator(".sheet").count() == 0
    page.get_by_label("Judge", exact=True).click()
    is_slow = False
    for route in held:
        route.continue_()
    says(page, "0 of 40 marked, 0 right")
    page.keyboard.type("by nunn")
    expect(page.locator(".heading bdi")).to_have_text("bobby nunn")
    assert saved(file) == [("ada", 0, True)]


def test_another_word_or_question_gets_its_own_sheet(profile, steady, file):
    page = opened(profile, steady)
    page.get_by_label("Verb or noun").fill("devo")
    assert page.locator(".sheet").count() == 0
    page.get_by_label("Verb or noun").fill("devour")
    page.keyboard.press("Escape")
    page.locator(".right").last.click()
    says(page, "1 of 40 marked, 1 right")
    page.get_by_label("Question").select_option("similar-objects")
    page.locator(".wrong").last.click()
    expect(page.get_by_role("status")).to_contain_text("marked, 0 right")
    expect(page.locator(".waiting")).to_have_count(0)
    marks = [(mark.ask, mark.word, mark.right) for mark in MarksFile(file).read()]
    assert marks == [("objects", "devour", True), ("similar-objects", "devour", False)]


def test_two_tabs_show_their_own_judges_marks(profile, steady, file):
    first, second, bob = [opened(profile, steady, judge) for judge in ("ada", "Ada", "bob")]
    button(first, 0, "right").click()
    says(second, "1 of 40 marked, 1 right")
    says(bob, "0 of 40 marked, 0 right")
    button(second, 0, "wrong").click()
    button(bob, 0, "right").click()
    says(first, "1 of 40 marked, 0 right")
    says(bob, "1 of 40 marked, 1 right")
    assert saved(file) == [("ada", 0, False), ("bob", 0, True)]


def test_only_a_deliberate_action_takes_a_mark_back(profile, steady, file):
    page = opened(profile, steady)
    page.keyboard.press("Enter")  # a second Enter, after the one that opened the list
    button(page, 1, "right").dblclick(delay=100)
    button(page, 2, "wrong").click()
    says(page, "2 of 40 marked, 1 right")
    button(page, 2, "wrong").click()
    page.keyboard.press("Space")
    button(page, 3, "right").click()
    says(page, "3 of 40 marked, 2 right")
    assert saved(file) == [("ada", 1, True), ("ada", 2, False), ("ada", 3, True)]
    page.get_by_role("button", name=f"Clear the mark of {EATEN[2]}").click()
    page.keyboard.type("ju")
    says(page, "1 of 40 marked, 1 right")
    assert saved(file) == [("ada", 1, True)]


def test_a_held_key_marks_one_answer(profile, steady, file):
    page = opened(profile, steady)
    page.keyboard.type("nnnkkk")
    for _ in range(10):
        page.keyboard.down("y")
    page.keyboard.up("y")
    says(page, "3 of 40 marked, 1 right")
    assert saved(file) == [("ada", 0, True), ("ada", 1, False), ("ada", 2, False)]


def test_a_mark_that_is_overtaken_gives_way(profile, steady, file):
    slow = opened(profile, steady)
    held = []
    slow.route(POSTS, lambda route: held.append(route), times=1)
    slow.keyboard.type("y")
    says(slow, "1 of 40 marked, 1 right, 1 not saved yet")
    quick = opened(profile, steady)
    button(quick, 0, "wrong").click()
    says(quick, "1 of 40 marked, 0 right")
    with slow.expect_response(POSTS):
        held[0].continue_()
    says(slow, "1 of 40 marked, 0 right")
    assert saved(file) == [("ada", 0, False)]


def test_a_clock_that_is_behind_loses_no_mark(profile, steady, file):
    MarksFile(file).put("ada", "objects", "eat", EATEN[0], True, made=1 << 50)
    page = opened(profile, steady)
    button(page, 0, "wrong").click()
    says(page, "1 of 40 marked, 0 right")
    assert saved(file) == [("ada", 0, False)]


def test_leaving_at_once_while_the_file_is_locked(profile, steady, file):
    page = opened(profile, steady)
    with filelock.FileLock(file.with_name(f".{file.name}.lock")):
        page.keyboard.type("yyykn")
        says(page, "3 of 40 marked, 2 right, 3 not saved yet")
        page.get_by_role("link", name="Precision", exact=True).click()
        expect(page.locator("#result")).to_contain_text("not saved yet when this was counted: 3")
        expect(notice(page)).to_contain_text("3 marks not saved yet")
        page.go_back()
        page.reload()
        says(page, "3 of 40 marked, 2 right, 3 not saved yet")
        button(page, 0, "wrong").click()
        page.close()
        assert not file.exists()
    says(opened(profile, steady), "3 of 40 marked, 1 right")
    assert saved(file) == [("ada", 0, False), ("ada", 1, True), ("ada", 2, False)]


def test_a_page_that_is_left_sends_all_its_marks(profile, steady, file):
    page = opened(profile, steady)
    with filelock.FileLock(file.with_name(f".{file.name}.lock")):
        page.keyboard.type("yny")
        page.goto("about:blank")
    wait_until(page, lambda: len(MarksFile(file).read()) == 3)
    assert saved(file) == [("ada", 0, True), ("ada", 1, False), ("ada", 2, True)]


def test_a_browser_without_storage_says_so_and_still_saves(profile, steady, file):
    profile.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new Error('off'); } })")
    page = opened(profile, steady)
    profile.set_offline(True)
    page.keyboard.type("yn")
    expect(notice(page)).to_contain_text("keep this page open")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download them").click()
    copy = MarksFile(Path(download.value.path())).read()
    profile.set_offline(False)
    says(page, "2 of 40 marked, 1 right")
    expect(notice(page)).to_be_empty()
    assert copy == MarksFile(file).read()
    assert saved(file) == [("ada", 0, True), ("ada", 1, False)]


@pytest.mark.skipif(sys.platform != "linux", reason="it sets a limit of another process")
def test_marks_wait_for_room_on_the_disk(profile, start, tmp_path):
    explorer = start()
    page = opened(profile, explorer)
    page.keyboard.type("y")
    says(page, "1 of 40 marked, 1 right")
    usual = resource.prlimit(explorer.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(explorer.process.pid, resource.RLIMIT_FSIZE, (50, usual[1]))
    page.keyboard.type("nn")
    expect(notice(page)).to_contain_text("2 marks not saved yet")
    expect(notice(page)).to_contain_text("too large")
    assert saved(tmp_path / "marks.json") == [("ada", 0, True)]
    resource.prlimit(explorer.process.pid, resource.RLIMIT_FSIZE, usual)
    says(page, "3 of 40 marked, 1 right")
    assert saved(tmp_path / "marks.json") == [("ada", 0, True), ("ada", 1, False), ("ada", 2, False)]


@pytest.mark.parametrize("close", [False, True])
def test_marks_outlive_a_restart_with_a_new_token_and_another_model(profile, start, tmp_path, close):
    before = start()
    page = opened(profile, before)
    page.keyboard.type("y")
    says(page, "1 of 40 marked, 1 right")
    before.stop()
    page.keyboard.type("kuj" + "n" * 39)
    expect(notice(page)).to_contain_text("40 marks not saved yet")
    expect(notice(page)).to_contain_text("doesn't answer")
    assert before.token not in page.evaluate("JSON.stringify(localStorage)")
    if close:
        page.close()
    after = start(model="second.zarr")
    if close:
        page = profile.new_page()
        page.goto(after.address("precision"))
    else:
        expect(notice(page)).to_contain_text("The token is missing or wrong")
        page.reload()
        page.get_by_label("Token").fill(after.token)
        page.keyboard.press("Enter")
        expect(page.locator(".sheet")).to_be_visible()
    wait_until(page, lambda: page.evaluate("localStorage.length") == 0)
    assert saved(tmp_path / "marks.json") == [("ada", rank, False) for rank in range(1, 40)]


def test_marks_wait_for_their_own_file(profile, start, tmp_path, monkeypatch):
    monkeypatch.setenv("KAUG_TOKEN", "one-token-for-all-explorers")
    own = start()
    page = opened(profile, own)
    own.stop()
    page.keyboard.type("yn")
    other = start("other.json", own.port)
    expect(notice(page)).to_contain_text("This explorer saves in another file")
    page.reload()
    says(page, "0 of 40 marked, 0 right")
    button(page, 5, "right").click()
    says(page, "1 of 40 marked, 1 right")
    expect(notice(page)).to_contain_text(f"2 marks not saved yet in {tmp_path / 'marks.json'}")
    other.stop()
    own = start(port=own.port)
    expect(notice(page)).to_be_empty()
    assert saved(tmp_path / "marks.json") == [("ada", 0, True), ("ada", 1, False)]
    assert saved(tmp_path / "other.json") == [("ada", 5, True)]

    button(page, 6, "wrong").click()  # on the sheet that came from the other file
    page.get_by_role("button", name="Save in this explorer's file").click()
    page.reload()
    says(page, "3 of 40 marked, 1 right")
    assert saved(tmp_path / "marks.json") == [("ada", 0, True), ("ada", 1, False), ("ada", 6, False)]


def test_marks_that_waited_give_way_to_later_ones_through_another_explorer(profile, steady, file, start):
    away = opened(profile, steady)
    away.route(POSTS, lambda route: route.abort())
    away.keyboard.type("yyy")
    says(away, "3 of 40 marked, 3 right, 3 not saved yet")
    elsewhere = opened(profile, start(file), "ADA")
    elsewhere.keyboard.type("nnku")
    says(elsewhere, "1 of 40 marked, 0 right")
    away.unroute(POSTS)
    says(away, "2 of 40 marked, 1 right")
    assert saved(file) == [("ADA", 0, False), ("ADA", 2, True)]


def test_errors_clear_when_the_explorer_is_back(profile, steady, file):
    with Tunnel(steady) as tunnel:
        page = opened(profile, tunnel)
        tunnel.is_down = True
        page.keyboard.type("y")
        expect(notice(page)).to_contain_text("doesn't answer")
        page.get_by_role("link", name="Precision", exact=True).click()
        expect(page.get_by_role("alert")).to_contain_text("doesn't answer")
        tunnel.is_down = False
        expect(page.locator(".total td")).to_have_text(["All", "1", "1 of 40", "1", "0", "1.00"])
        expect(page.get_by_role("alert")).to_be_empty()
        expect(notice(page)).to_be_empty()

        page.go_back()
        says(page, "1 of 40 marked, 1 right")
        tunnel.is_down = True
        page.get_by_label("Judge", exact=True).fill("bob")
        expect(page.get_by_role("alert")).to_contain_text("doesn't answer")
        tunnel.is_down = False
        says(page, "0 of 40 marked, 0 right")
        expect(page.get_by_role("alert")).to_be_empty()


def test_every_form_of_a_word_has_the_same_sheet(profile, steady, file):
    page = profile.new_page()
    page.goto(steady.address("judge", judge="ada", ask="objects", item="Ate "))
    button(page, 0, "right").click()
    says(page, "1 of 40 marked, 1 right")
    assert [mark.word for mark in MarksFile(file).read()] == ["eat"]
    says(opened(profile, steady), "1 of 40 marked, 1 right")


def test_marks_are_discarded_at_the_judges_word(profile, steady, file):
    page = opened(profile, steady)
    profile.set_offline(True)
    page.keyboard.type("y")
    page.get_by_role("button", name="Discard them").click()
    says(page, "0 of 40 marked, 0 right")
    assert page.evaluate("localStorage.length") == 0
    assert not file.exists()
