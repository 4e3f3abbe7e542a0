"""Builds the installed templates, as they are or with changes."""
from pathlib import Path

from harness import run
from plugins import STRICT, kit_flags


def build_template(stage, framework, *changes, folder="."):
    """Returns the file of the component `mine`. Each change is a pair of a text and what replaces it."""
    text = (stage / f"share/muster/templates/{framework}.cpp").read_text().replace("plugin_name", "mine")
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    module = Path(folder, f"muster_mca_{framework}_mine.so").absolute()
    run("c++", *STRICT.split(), *kit_flags(stage), "-shared", "-fPIC", "-o", module, "-xc++", "-", input=text)
    return module
