"""MkDocs hooks that add what the site has beyond this folder, so that nothing is listed twice.

The home page is the README, and the navigation is its tables of pages. The reference has the names
of tests/public_names.txt, with their docstrings.
"""

import json
import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
PACKAGES = ("type2", "objectives", "learners")
CLASS_OF = {"type2.limits": "type2.sizes.Limits"}  # An object whose class has its help.


class ExampleSections(griffe.Extension):
    """Griffe shows a section as code only under the title "Examples"."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")
            if obj.is_class and "NamedTuple" in map(str, obj.bases):  # Griffe sees no signature.
                obj.docstring.value = obj.docstring.value.replace("\nArgs:\n", "\nAttributes:\n")


def home_page():
    return (ROOT / "README.md").read_text(encoding="utf-8").replace("](docs/", "](")


def reference_page(package):
    listed = (ROOT / "tests" / "public_names.txt").read_text(encoding="utf-8")
    members = {}
    for name, member in re.findall(rf"^{package}\.(\w+)(?:\.(\w+))?", listed, re.MULTILINE):
        members.setdefault(name, [])
        if member:
            members[name].append(member)
    lines = [f"# {package}", "", "The examples take the three packages as imported.", ""]
    for name, own in members.items():
        path = f"{package}.{name}"
        options = {"toc_label": name, "members": own}
        if path in CLASS_OF:
            options["merge_init_into_class"] = False
        lines += [f"::: {CLASS_OF.get(path, path)}", f"    options: {json.dumps(options)}", ""]
    return "\n".join(lines)


def listed_pages(table):
    rows = re.findall(r"^\| \[(.+?)\]\((\S+\.md)\) \|", table, re.MULTILINE)
    return [{title: path} for title, path in rows]


def on_config(config):
    groups = [group.split("\n", 1) for group in home_page().split("\n### ")[1:]]
    config.nav = [
        {"Home": "index.md"},
        *({heading: listed_pages(table)} for heading, table in groups),
        {"Reference": [{package: f"reference/{package}.md"} for package in PACKAGES]},
    ]


def on_files(files, config):
    files.append(File.generated(config, "index.md", content=home_page()))
    for package in PACKAGES:
        page = File.generated(config, f"reference/{package}.md", content=reference_page(package))
        files.append(page)


def on_page_markdown(markdown, **_):
    """GitHub wants a bar escaped in a table's code, where MkDocs would show the backslash."""
    return re.sub(r"(?m)^\|.*", lambda row: re.sub("`[^`]*`", unescaped, row[0]), markdown)


def unescaped(code):
    return code[0].replace("\\|", "|")
