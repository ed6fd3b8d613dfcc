"""A MkDocs hook that lets pages which are written for the repository serve the site too.

The README becomes the first page, and the few other files that pages link to become pages.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
# Each place in the repository, and its page.
PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "repository/changelog.md",
    "LICENSE": "repository/licence.md",
    "examples/plugin": "repository/plugin.md",
    "examples/synthetic_mice.py": "repository/synthetic-mice.md",
    **{
        f"packages/{folder.name}/README.md": f"repository/{folder.name}.md"
        for folder in (ROOT / "packages").iterdir()
    },
}
_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
_FENCED = re.compile(r"(^ *```.*?^ *```)", re.S | re.M)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for place, page in PAGES.items():
        files.append(File.generated(config, page, content=_text_of(place)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    own = page.file.src_uri
    place = next((place for place, name in PAGES.items() if name == own), f"docs/{own}")

    def on_the_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(place), link[0]))
        there = PAGES.get(target, target.removeprefix("docs/"))
        return posixpath.relpath(there, posixpath.dirname(own) or ".")

    parts = _FENCED.split(markdown)
    parts[::2] = [_as_github_reads(_LINK.sub(on_the_site, prose)) for prose in parts[::2]]
    return "".join(parts)


def _as_github_reads(prose: str) -> str:
    """Python-Markdown wants four spaces below a numbered item, and no escapes within code."""
    prose = re.sub(r"^(?= {3}(?: {4})?\S)", " ", prose, flags=re.M)
    return re.sub(r"`[^`\n]*`", lambda code: code[0].replace(r"\|", "|"), prose)


def _text_of(place: str) -> str:
    path = ROOT / place
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    listings = (
        f'```{file.suffix[1:] or "text"} title="{file.name}"\n{file.read_text("utf-8")}```'
        for file in (sorted(path.glob("*.*")) if path.is_dir() else [path])
    )
    return "\n\n".join([f"# {place}", *listings])
