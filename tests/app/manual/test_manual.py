"""Keeps the manual true: runs the commands of its `console` blocks, and follows its links."""

import os
import re
import subprocess
import tempfile
import unittest
from decimal import Decimal
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
OPENING = ROOT / "docs/README.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?"
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def commands(page: Path) -> list[tuple[str, list[str]]]:
    """Each command, with the lines that the page shows under it."""
    blocks = [text for language, text in BLOCK.findall(page.read_text()) if language == "console"]
    steps = [step.splitlines() for step in re.split(r"(?m)^\$ ", "".join(blocks))[1:]]
    return [(step[0], step[1:]) for step in steps]


def outputs(lines: list[str]) -> list[str]:
    """What each line prints in one shell, which starts in a stand-in for the checkout."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "docs").symlink_to(ROOT / "docs")
        Path(folder, "build").mkdir()
        Path(folder, "build/bin").symlink_to(Path(os.environ["OPSCOPE_BIN"]).resolve())
        # A zero byte ends each output, and `$?` is passed on to the next line.
        script = "".join(f"{{ {line}\n}} 2>&1; status=$?; printf '\\0'; (exit $status)\n" for line in lines)
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, stdout=subprocess.PIPE)
        return done.stdout.decode().split("\0")[:-1]


def same_word(shown: str, printed: str) -> bool:
    """Processors round differently, so a number may be off by 0.1%, or by 1 in its last decimal."""
    if shown == printed or not re.fullmatch(NUMBER, printed):
        return shown == printed
    if shown == "equal":  # In place of a signal-to-noise ratio, in dB.
        return float(printed) > 100
    if not re.fullmatch(NUMBER, shown):
        return False
    last_decimal = Decimal(1).scaleb(int(Decimal(shown).as_tuple().exponent)) if "." in shown else 0
    allowed = Decimal("1e-5") if shown == "0" else max(abs(Decimal(shown)) / 1000, last_decimal)
    return abs(Decimal(printed) - Decimal(shown)) <= allowed


def same_line(shown: str, printed: str) -> bool:
    left, right = (re.findall(rf"{NUMBER}|\w+|\S", line) for line in (shown, printed))
    return len(left) == len(right) and all(map(same_word, left, right))


def matches(shown: list[str], printed: list[str]) -> bool:
    """A line of `...` stands for any lines. Empty lines do not count."""
    shown, printed = ([line for line in lines if line] for lines in (shown, printed))
    if not shown:
        return not printed
    if shown[0] == "...":
        return any(matches(shown[1:], printed[skip:]) for skip in range(len(printed) + 1))
    return bool(printed) and same_line(shown[0], printed[0]) and matches(shown[1:], printed[1:])


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each relative link."""
    targets = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


class Manual(unittest.TestCase):
    def test_commands_print_what_the_pages_show(self) -> None:
        # Every page goes on from the opening page, which makes the examples.
        steps = [
            (page, *step) for page in sorted(PAGES, key=lambda p: p != OPENING) for step in commands(page)
        ]
        self.assertLessEqual({"run", "nan", "diff"}, {word for _, line, _ in steps for word in line.split()})
        for (page, line, shown), printed in zip(steps, outputs([step[1] for step in steps]), strict=True):
            with self.subTest(page=str(page.relative_to(ROOT)), command=line):
                self.assertTrue(matches(shown, printed.splitlines()), f"it now prints:\n{printed}")

    def test_only_rounding_is_forgiven(self) -> None:
        self.assertTrue(matches(["a  1.25 0 equal", "..."], ["a 1.26 2e-07 131.0", "b"]))
        for printed in (["a 1.27 8"], ["a 1.25 9"], ["b 1.25 8"], ["a 1.25"], ["a 1.25 8", "b"], []):
            self.assertFalse(matches(["a 1.25 8"], printed), printed)

    def test_links_resolve(self) -> None:
        broken = [
            f"{page.relative_to(ROOT)} -> {os.path.relpath(target, ROOT)}#{anchor}".rstrip("#")
            for page in PAGES
            for target, anchor in links(page)
            if not target.exists() or (anchor and anchor not in anchors(target))
        ]
        self.assertFalse(broken, "\n" + "\n".join(broken))

    def test_the_opening_page_lists_every_page(self) -> None:
        listed = {OPENING, *(target for target, _ in links(OPENING))}
        self.assertEqual(set(ROOT.glob("docs/**/*.md")) - listed, set())


if __name__ == "__main__":
    unittest.main()
