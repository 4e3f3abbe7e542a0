"""Reads the binary interface that a set of headers describes, from the compiler's own debug information."""
import re
import tempfile
from dataclasses import dataclass, field

from harness import SOURCE, run

ABI = SOURCE / "test/abi"
RELEASES = sorted(folder.name for folder in ABI.glob("[0-9]*"))

# Programs compile these for themselves, and never pass them to Muster.
NOT_SHARED = re.compile(r"muster::(Reader|Writer|Environment::Named|IdSet::Iterator|hook::|detail::(?!Pending|Work$))")
# Only the library implements it, so its vtable may grow at the end.
VTABLE_MAY_GROW = "muster::detail::Pending"
# The structures of jobhook.h may grow at the end, except the one that is passed by value.
SIZE_MAY_GROW = re.compile(r"muster_(?!limit)")
ENTRY = re.compile(r" <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)\n((?:    .*\n)*)")
ATTRIBUTE = re.compile(r"DW_AT_(\w+) *: (?:\(indirect [^)]*\): )?(.*)")
EXTENSION_NAME = re.compile(r'extension_name = "(.*)"')


@dataclass
class Entry:
    tag: str
    text: str
    parent: "Entry | None"
    children: list = field(default_factory=list)

    def __getitem__(self, attribute):
        return dict(ATTRIBUTE.findall(self.text)).get(attribute)

    def full_name(self):
        outer = "" if self.parent.tag == "compile_unit" else f"{self.parent.full_name()}::"
        return f"{outer}{self['name']}"


class Interface:
    """All that the headers in a folder's muster/ declare."""

    def __init__(self, include_folder):
        headers = sorted((include_folder / "muster").iterdir())
        self.extension_names = [name for header in headers for name in EXTENSION_NAME.findall(header.read_text())]
        self.entries, path = {}, []
        for depth, offset, tag, text in ENTRY.findall(debug_information(include_folder, headers)):
            del path[int(depth):]
            entry = self.entries[f"<0x{offset}>"] = Entry(tag, text, path[-1] if path else None)
            if path:
                path[-1].children.append(entry)
            path.append(entry)
        ours = [entry for entry in path[0].children if re.match(r"muster(_|$)", entry["name"] or "")]
        self.types = {entry.full_name(): entry for entry in types_among(ours)}

    def type_of(self, entry):
        """Spelled out, with aliases resolved."""
        kind = self.entries.get(entry["type"])
        if kind is None:
            return "void"
        if kind.tag == "typedef":
            return self.type_of(kind)
        if kind["name"]:
            return kind.full_name()
        parameters = [self.type_of(child) for child in kind.children if child.tag == "formal_parameter"]
        return f"{kind.tag}({', '.join([self.type_of(kind), *parameters])})"

    def facts(self):
        """One line for each thing that compiled code relies on."""
        return {f"{name}: {fact}" for name, entry in self.types.items() if not NOT_SHARED.match(name)
                for fact in self.facts_of(name, entry)} | {f"extension {name}" for name in self.extension_names}

    def facts_of(self, name, entry):
        fields = [child for child in entry.children if child["data_member_location"]]
        slots = [child for child in entry.children if child["vtable_elem_location"]]
        if not SIZE_MAY_GROW.match(name):
            yield f"{entry['byte_size']} bytes in {len(fields)} fields"
        if name != VTABLE_MAY_GROW:
            yield f"{len(slots)} virtual functions"
        for member in fields:
            yield f"{self.type_of(member)} {member['name']} at {member['data_member_location']}"
        for slot in slots:
            yield f"{self.type_of(slot)} {slot['linkage_name']} in slot {slot['vtable_elem_location'].split()[-1][:-1]}"
        for child in entry.children:
            if child.tag == "enumerator":
                yield f"{child['name']} = {child['const_value']}"
            elif name == "muster::World" and child["linkage_name"]:
                yield f"{self.type_of(child)} {child['linkage_name']}"


def debug_information(include_folder, headers):
    source = "".join(f"#include <muster/{header.name}>\n" for header in headers)
    source += "template class muster::Result<>; template class muster::Request<>;"
    with tempfile.NamedTemporaryFile(dir=".") as output:
        run("g++", "-std=c++20", f"-I{include_folder}", "-g", "-femit-class-debug-always",
            "-fno-eliminate-unused-debug-types", "-c", "-o", output.name, "-xc++", "-", input=source)
        return run("readelf", "--debug-dump=info", output.name).stdout


def types_among(entries):
    for entry in entries:
        is_type = entry.tag in ("class_type", "structure_type", "enumeration_type") and entry["byte_size"]
        if is_type:
            yield entry
        if is_type or entry.tag == "namespace":
            yield from types_among(entry.children)
