"""The manual's examples compile, its links lead somewhere, and its names exist.

CC and CXX name the compilers.
"""

import ast
import os
import re
import subprocess
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent
README = TOP / "README.md"
PAGES = [README, *sorted(TOP.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)
INCLUDE = re.compile(r"^#include .*", re.MULTILINE)


def read(path):
    return path.read_text(encoding="utf-8")


def blocks():
    """Yields each block's language, page, first line and text."""
    for page in PAGES:
        text = read(page)
        for match in BLOCK.finditer(text):
            yield match[1], page, text.count("\n", 0, match.start(2)) + 1, match[2]


def examples(language):
    found = [rest for tag, *rest in blocks() if tag == language]
    assert found, f"found no {language} example"
    return found


def prose(page):
    return BLOCK.sub("", read(page))


def links(page):
    """Yields each relative link, with its file and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {
        re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        for heading in headings
    }


def declared_names():
    headers = [*TOP.glob("include/tarn/*"), TOP / "benchmark/peer.h"]
    code = re.sub(r"/\*.*?\*/", "", "".join(map(read, headers)), flags=re.DOTALL)
    return set(re.findall(r"\w+", code))


class Examples(unittest.TestCase):
    def check_compiles(self, tag, compiler, *flags):
        """Makes each example the body of a function. Errors name the page and its line."""
        source = '#include "prelude.h"\n'
        for number, (page, line, text) in enumerate(examples(tag)):
            source += "".join(f"{include}\n" for include in INCLUDE.findall(text))
            source += f'void example_{number}(void) {{\n#line {line} "{page.relative_to(TOP)}"\n'
            source += INCLUDE.sub("", text) + "}\n"
        warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        result = subprocess.run(
            [
                compiler,
                *flags,
                *warnings,
                "-fsyntax-only",
                "-Iinclude",
                f"-I{HERE}",
                "-",
            ],
            input=source,
            cwd=TOP,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_c_compiles(self):
        self.check_compiles("c", os.environ.get("CC", "cc"), "-xc", "-std=c23")

    def test_cpp_compiles(self):
        self.check_compiles("cpp", os.environ.get("CXX", "c++"), "-xc++", "-std=c++23")

    def test_python_parses(self):
        for page, line, text in examples("python"):
            ast.parse("\n" * (line - 1) + text, str(page))

    def test_no_example_escapes_under_another_tag(self):
        known = {"c", "cpp", "python", "sh", "text", ""}
        others = [
            f"{page.name}:{line}" for tag, page, line, _ in blocks() if tag not in known
        ]
        self.assertEqual(others, [])


class References(unittest.TestCase):
    def test_links_resolve(self):
        broken = [
            f"{page.name}: {link}"
            for page in PAGES
            for link, target, anchor in links(page)
            if not target.exists() or (anchor and anchor not in anchors(target))
        ]
        self.assertEqual(broken, [])

    def test_readme_links_every_page(self):
        linked = {target for _, target, _ in links(README)}
        self.assertEqual([page.name for page in PAGES[1:] if page not in linked], [])

    def test_names_are_declared(self):
        # After "tarn::" comes a CMake target. Other capitals are options and variables.
        name = re.compile(
            r"(?<!::)\b(?:tarn|TARN_(?:ERROR|BACKEND|KIND|NUMA|TUNER|IPC|LOG))_\w+"
        )
        declared = declared_names()
        unknown = [
            f"{page.name}: {word}"
            for page in PAGES
            for word in name.findall(read(page))
            if word not in declared
        ]
        self.assertEqual(unknown, [])


if __name__ == "__main__":
    unittest.main()
