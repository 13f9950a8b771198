"""The console in a real browser, by keyboard, on a phone's screen."""

import random
import shutil
import subprocess

import pytest
import serving
from selenium.webdriver import Keys
from selenium.webdriver.support.expected_conditions import staleness_of
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="chromium-driver is not installed")
NAME, WINNER = "<i>sale</i> 50%/'now'", '<img src=x> $a$ "b"'


class Console:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        return self.browser.find_elements("css selector", selector)

    def text(self, selector="main"):
        return self.find(selector)[0].text

    def fill(self, **fields):
        for name, text in fields.items():
            (field,) = self.find(f"#{name}")
            field.clear()
            field.send_keys(text)

    def press(self, label):
        (control,) = (each for each in self.find("a, button, summary") if label == each.accessible_name)
        loads = control.tag_name != "summary"
        control.send_keys(Keys.ENTER)
        if loads:
            wait = WebDriverWait(self.browser, 120, 0.05, [Exception])
            wait.until(staleness_of(control))
            wait.until(lambda browser: browser.execute_script("return document.readyState") == "complete")
        assert self.browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        assert not self.find("main i, script, img:not([src^='data:'])")


def test_from_an_empty_database_to_a_rolled_out_winner(tmp_path):
    with serving.Server(tmp_path / "shop.db", tick=serving.NEVER) as server, serving.browser() as browser:
        serving.set_width(browser, 360)
        browser.get(server.url)
        console = Console(browser)
        console.fill(key=serving.ADMIN_KEY)
        console.press("Sign in")
        assert "no experiments yet" in console.text()

        console.press("New experiment")
        console.fill(name=NAME, arms=f"control\n{WINNER}", window="soon")
        console.press("Create")
        assert "such as 90s" in console.text("[role=alert]")
        console.fill(window="")
        console.press("Create")
        assert (console.text("h1"), console.find("figure")) == (NAME, [])
        path = "/v1" + browser.current_url.removeprefix(server.url)

        console.press("curl")
        snippet = console.find("pre")[1].text
        sent = subprocess.check_output(["bash", "-c", snippet], env=serving.KEYS, stderr=subprocess.DEVNULL)
        assert sent.endswith(b'{"new":1}')

        luck = random.Random(1)
        for _ in range(8):
            made = server.client.post(f"{path}/decisions/batch", json={"count": 200}).json()["decisions"]
            rewards = [
                {"id": d["id"], "reward": int(luck.random() < (0.6 if d["arm"] == WINNER else 0.1))} for d in made
            ]
            server.client.post(f"{path}/rewards/batch", json={"rewards": rewards})
        console.press("Add an arm")
        console.fill(arm="late", value='{"size": 2}')
        console.press("Add")
        console.press("Retire late")
        assert f"{WINNER!r} is the best arm" in console.text(".finding")
        assert [image.get_property("naturalWidth") > 0 for image in console.find("figure img")] == [True] * 3

        def shown():
            return server.client.post(f"{path}/decisions", json={}).json()["arm"]

        console.press("Stop")
        assert (console.text(".state"), shown()) == ("stopped", "control")
        console.press("Roll out")
        assert (console.text(".state"), shown()) == ("rolled out", WINNER)

        console.press("acebandits")
        assert "1,601 decisions" in console.text()
        console.press("Erase a visitor")
        console.fill(unit="17")
        console.press("Erase")
        assert console.text("[role=status]").endswith(": 1.")
        console.press(NAME)
        console.press("Delete this experiment")
        console.fill(confirm=NAME)
        console.press("Delete for good")
        assert "no experiments yet" in console.text()
        console.press("API")
        console.press("Sign out")
        browser.get(server.url)
        assert (console.text("h1"), server.log()) == ("Sign in", "")
