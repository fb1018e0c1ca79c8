"""The README's picture: the dashboard on the model-written sample. Needs `chromium` on PATH."""

import argparse
import shutil

from playwright.sync_api import sync_playwright

from tests.newsroom import serving

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", default="docs/dashboard.png")
    out = parser.parse_args().out
    with serving("demo", "--serve") as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1600, "height": 900}, device_scale_factor=1.25)
        page.goto(f"{url}/#lang=zh")
        page.wait_for_selector(".volume canvas[width]")
        page.screenshot(path=out, full_page=True)
    print(f"Wrote {out}")
