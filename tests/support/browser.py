"""Headless Chromium, and what a reader would see of a page in it."""

import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

# Of every visible chart: text that meets other text or leaves the drawing, and the smallest size.
LAYOUT = """() => {
  const faults = [];
  let smallest = Infinity;
  for (const svg of document.querySelectorAll("figure > svg, svg:root")) {
    const frame = svg.getBoundingClientRect();
    if (frame.width === 0) continue;
    smallest = Math.min(smallest, 12 * frame.width / svg.viewBox.baseVal.width);
    const texts = [...svg.querySelectorAll("text")]
      .map((t) => [t.textContent, t.getBoundingClientRect()]);
    texts.forEach(([words, a], i) => {
      if (a.left < frame.left - 2 || a.right > frame.right + 2) faults.push(`${words} leaves`);
      for (const [others, b] of texts.slice(i + 1)) {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (across > 0 && down > 2) faults.push(`${words} meets ${others}`);
      }
    });
  }
  const root = document.documentElement;
  return { faults, smallest, sideways: root.scrollWidth - root.clientWidth };
}"""

COLOURS = """() => {
  const of = (selector, name) => getComputedStyle(document.querySelector(selector))[name];
  const arms = [...Array(8).keys()].map((arm) => {
    document.head.style.color = `var(--arm${arm})`;
    return of("head", "color");
  });
  return {
    page: of("body", "backgroundColor"),
    inks: [of("h1", "color"), of(".lead", "color"), of("text.tick", "fill"),
           of(".mark.saves", "stroke"), of(".mark.costs", "stroke"), ...arms],
    hollow: of(".mark.single", "fill"),
    filled: of(".mark:not(.single)", "fill"),
    dashes: of(".predicted", "strokeDasharray"),
    button: of(".save", "display"),
  };
}"""


@contextmanager
def chromium():
    program = shutil.which("chromium")
    if not program:
        pytest.skip("needs Debian's chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


def open_tab(browser, offline=True):
    """A tab, with all that it `requests` and its `errors`."""
    page = browser.new_context(offline=offline).new_page()
    page.set_default_timeout(120_000)
    tab = SimpleNamespace(page=page, requests=[], errors=[])
    page.on("request", lambda request: tab.requests.append(request.url))
    page.on("pageerror", lambda error: tab.errors.append(str(error)))
    page.on("console", lambda line: line.type == "error" and tab.errors.append(line.text))
    return tab


def layout_at(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    return page.evaluate(LAYOUT)


def contrast(first, second):
    """The WCAG ratio of two colours such as "rgb(1, 2, 3)"."""

    def luminance(colour):
        shares = [int(part) / 255 for part in colour[4:-1].split(",")]
        linear = [s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    darker, lighter = sorted(map(luminance, (first, second)))
    return (lighter + 0.05) / (darker + 0.05)
