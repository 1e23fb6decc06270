"""Two stand-ins for a person who reviews: one speaks to the server, and one uses the page."""

import secrets
import time

import httpx
import numpy as np
from playwright.sync_api import expect

from freddie_core.clock import LATEST
from freddie_core.reviewing.entries import Entry

EVERYTHING = [(0, LATEST)]


class Client:
    """Like a tab, it knows the review as it last saw it. By default all is on its screen, so nothing moves."""

    def __init__(self, url, views=EVERYTHING):
        self.http = httpx.Client(base_url=f"{url}api/", trust_env=False, timeout=120)
        self.id, self.requests, self.views = secrets.token_hex(4), 0, views
        self.look()

    def visit(self):
        self.requests += 1
        return {"id": self.id, "request": self.requests, "views": self.views}

    def look(self):
        self.state = self.http.post("look", json=self.visit()).json()
        self.entries = sorted(map(Entry.model_validate, self.state["entries"]), key=lambda e: (e.start, e.id))
        return self.entries

    def entry(self, number):
        return next(entry for entry in self.entries if entry.id == number)

    def send(self, action, entry=None, **details):
        seen = {"revision": self.state["revision"]}
        if entry:
            seen |= {"entry": entry.id, "viewed": (entry.start - 400, entry.stop + 400)}
        return self.http.post("decide", json={"tab": self.visit(), "action": {"action": action, **seen, **details}})

    def decide(self, action, entry=None, **details):
        """Gives the entry that it leads to."""
        response = self.send(action, entry, **details)
        assert response.status_code == 200, response.text
        self.look()
        return (shown := response.json()["show"]) and self.entry(shown)

    def refusal(self, action, entry=None, **details):
        response = self.send(action, entry, **details)
        assert response.is_error
        return response.json()["error"]

    def wait_for_learning(self):
        while self.look() is not None and self.state["learning"]["busy"]:
            time.sleep(0.05)
        assert not self.state["learning"]["error"]
        return self.look()

    def field(self, start, stop, bins):
        response = self.http.get("curves/field", params={"start": start, "stop": stop, "bins": bins})
        return np.frombuffer(response.content).reshape(5, -1)


class Tab:
    def __init__(self, page, url):
        self.page = page
        self.page.goto(url)
        self.settle()

    def settle(self):
        """Until the keys so far are stored, and what follows from them is drawn."""
        self.page.locator("#stack[aria-busy=false]").wait_for()
        self.page.evaluate("async () => { await (await import('./deciding.js')).inTurn(() => {}); }")
        self.page.locator("#stack[aria-busy=false]").wait_for()
        self.page.evaluate("() => new Promise(requestAnimationFrame)")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def type(self, key, text):
        """Into the box that the key leads to."""
        self.page.keyboard.press(key)
        self.page.keyboard.type(text)
        self.press("Enter")

    def says(self, part, text):
        expect(self.page.locator(part)).to_contain_text(text)

    def module(self, name, expression):
        return self.page.evaluate(f"async () => (await import('./{name}.js')).{expression}")

    @property
    def entry(self):
        return Entry.model_validate(self.module("state", "current()"))

    @property
    def view(self):
        view = self.module("view", "view")
        return view["start"], view["stop"]

    def point_at(self, second):
        box, (start, stop) = self.page.locator("#surface").bounding_box(), self.view
        return box["x"] + box["width"] * (second - start) / (stop - start), box["y"] + 100

    def drag(self, from_second, to_second):
        here, there = self.point_at(from_second), self.point_at(to_second)
        self.page.mouse.move(*(round(pixel) for pixel in here))
        self.page.mouse.down()
        self.page.mouse.move(*(round(pixel) for pixel in there), steps=3)
        self.page.mouse.up()
        self.settle()

    def choose(self, entry):
        """By a click, if its row is in sight."""
        if (row := self.page.locator(f".row[data-entry='{entry.id}']")).count():
            row.click()
        else:
            self.module("view", f"choose({entry.id})")
        self.settle()

    def answer(self, button):
        """The question that is open."""
        self.page.get_by_role("dialog").get_by_role("button", name=button).click()
        self.settle()
