"""What a reader does in a page that is open in the browser."""

import csv
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np


def fetched(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path())


def saved(page, figure, kind):
    menu = page.locator(figure).first.locator(".save")
    menu.evaluate("menu => { menu.open = true }")
    return fetched(page, menu.get_by_role("button", name=kind))


def rows_of(file):
    with file.open(newline="", encoding="utf-8") as lines:
        return list(csv.reader(lines))


def columns_of(file):
    header, *rows = rows_of(file)
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


def bouts_of(path):
    ends = np.cumsum([len(list(run)) for _, run in groupby(path)])
    return list(pairwise([0, *ends.tolist()]))


def press(page, *keys):
    for key in keys:
        page.locator(".plot").press(key)


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def mark(page, name):
    enter(page.locator(".marking input"), name)


def name_field(page, policy):
    return page.locator(f".cards [data-policy='{policy}'] .name")


def reload(page):
    page.reload()
    page.wait_for_selector("main:not([aria-busy])")
