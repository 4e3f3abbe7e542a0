"""Reads the binary interface that a set of headers describes, from the compiler's own debug information."""
import re
from dataclasses import dataclass, field

from harness import run

# Programs compile these for themselves, and never pass them to Muster.
NOT_SHARED = re.compile(r"muster::(Reader|Writer|Environment::Named|IdSet::Iterator|detail::(?!Pending|Work$))")
# Only the library implements it, so its vtable may grow at the end.
MAY_GROW = "muster::detail::Pending"
ENTRY = re.compile(r" <(\d+)><(\w+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)\n((?:    .*\n)*)")
ATTRIBUTE = re.compile(r"DW_AT_(\w+) *: (?:\(indirect [^)]*\): )?(.*)")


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
    """All that `source` sees of the namespace muster."""

    def __init__(self, source, include_folder):
        output = f"{include_folder.name}.o"
        run("g++", "-std=c++20", f"-I{include_folder}", "-g", "-femit-class-debug-always",
            "-fno-eliminate-unused-debug-types", "-c", "-o", output, "-xc++", "-", input=source)
        self.entries, path = {}, []
        for depth, offset, tag, text in ENTRY.findall(run("readelf", "--debug-dump=info", output).stdout):
            del path[int(depth):]
            entry = self.entries[f"<0x{offset}>"] = Entry(tag, text, path[-1] if path else None)
            if path:
                path[-1].children.append(entry)
            path.append(entry)
        spaces = [entry for entry in path[0].children if entry.tag == "namespace" and entry["name"] == "muster"]
        self.types = {entry.full_name(): entry for space in spaces for entry in types_in(space)}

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
                for fact in self.facts_of(name, entry)}

    def facts_of(self, name, entry):
        fields = [child for child in entry.children if child["data_member_location"]]
        slots = [child for child in entry.children if child["vtable_elem_location"]]
        yield f"{entry['byte_size']} bytes in {len(fields)} fields"
        if name != MAY_GROW:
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

    def symbols_declared_at(self, type_name, lines):
        """The symbols of those member functions. Debug information has one name for all variants of a constructor."""
        return {re.sub(r"([CD])4E", r"\g<1>1E", child["linkage_name"]) for child in self.types[type_name].children
                if child["linkage_name"] and int(child["decl_line"] or 0) in lines}


def types_in(scope):
    for entry in scope.children:
        is_type = entry.tag in ("class_type", "structure_type", "enumeration_type") and entry["byte_size"]
        if is_type:
            yield entry
        if is_type or entry.tag == "namespace":
            yield from types_in(entry)
