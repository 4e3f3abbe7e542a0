"""Made-up GPU machines as hwloc XML, with the traps of real ones.

Each has 2 packages of 2 NUMA nodes of 4 cores, so node N has cores 4N to 4N+3.
"""
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from harness import logins_with

NVIDIA, AMD, INTEL, MELLANOX, CRAY, ASPEED = "10de", "1002", "8086", "15b3", "17db", "1a03"
GPU, INTERFACE, VERBS = 1, 2, 3


@dataclass
class Function:
    bus: int
    vendor: str
    kind: str
    names: list[tuple[int, str]] = field(default_factory=list)
    model: str = "0001"
    uuid: str = ""


def address(bus):
    return f"0000:{bus:02x}:00.0"


def _card(bus, name):
    return Function(bus, MELLANOX, "0207", [(INTERFACE, f"ib{bus}"), (VERBS, name)])


def _nvidia(bus):
    return Function(bus, NVIDIA, "0302", [(GPU, f"nvml{bus}"), (GPU, f"renderD{bus}")], uuid=f"GPU-{bus:x}00-beef")


# For each NUMA node, its PCI switches with their functions.
MACHINES = {
    # The GPUs' order is not the cores', nor the cards'. Node 0 has a display, a card of its own, and no GPU.
    "nvidia": [[[Function(0x01, ASPEED, "0300", [(GPU, "card0")])], [_card(0x02, "mlx5_0")]],
               [[_card(0x41, "mlx5_10"), _nvidia(0x42)]],
               [[_card(0x31, "mlx5_2")], [_nvidia(0x32), _card(0x33, "mlx5_1")]],
               [[_card(0x11, "mlx5_4"), _nvidia(0x12)], [_card(0x21, "mlx5_3"), _nvidia(0x22)]]],
    # Two GPUs to a Slingshot card, of the class of an MI300A. The ES1000 is a display with AMD's number.
    "amd": [[[Function(0x01, AMD, "0300", [(GPU, "card0"), (GPU, "renderD128")], model="515e")]],
            [[Function(0x31, AMD, "1200")], [Function(0x32, CRAY, "0200", [(INTERFACE, "hsi1")])],
             [Function(0x33, AMD, "1200")]],
            [[Function(0x41, INTEL, "0200", [(INTERFACE, "eth0")])]],
            [[Function(0x21, AMD, "0380")], [Function(0x22, CRAY, "0200", [(INTERFACE, "hsi0")])],
             [Function(0x23, AMD, "0380")]]],
    "intel": [[[Function(0x01, INTEL, "0b40")], [Function(0x02, INTEL, "0380", [(GPU, "renderD128")])]], [],
              [[Function(0x03, INTEL, "0380", [(GPU, "renderD129")])]], [[Function(0x04, INTEL, "1200")]]],
    "laptop": [[[Function(0x01, INTEL, "0300", [(GPU, "renderD128")])], [Function(0x02, NVIDIA, "0300")]], [], [], []],
    "display": [[[Function(0x01, ASPEED, "0300", [(GPU, "card0")])], [Function(0x02, AMD, "0300", [(GPU, "card1")])]],
                [], [], []],
}


class _Writer:
    def __init__(self):
        self._indices = count(1)

    def element(self, kind, attributes, *children):
        return f'<object type="{kind}" gp_index="{next(self._indices)}" {attributes}>\n{"".join(children)}</object>\n'

    def with_cores(self, kind, index, first, end, *children):
        cpus, nodes = (1 << end) - (1 << first), (1 << (end + 3) // 4) - (1 << first // 4)
        sets = " ".join(f'{prefix}cpuset="{cpus:#x}" {prefix}nodeset="{nodes:#x}"' for prefix in ("", "complete_"))
        return self.element(kind, f'os_index="{index}" {sets}', *children)

    def function(self, function):
        uuid = f'<info name="NVIDIAUUID" value="{function.uuid}"/>\n'
        names = [self.element("OSDev", f'name="{name}" osdev_type="{kind}"', uuid if name.startswith("nvml") else "")
                 for kind, name in function.names]
        return self.element("PCIDev", f'pci_busid="{address(function.bus)}" '
                            f'pci_type="{function.kind} [{function.vendor}:{function.model}] [0000:0000] 00"', *names)

    def switch(self, functions):
        buses = f"0000:[{functions[0].bus:02x}-{functions[-1].bus:02x}]"
        return self.element("Bridge", f'bridge_type="0-1" depth="0" bridge_pci="{buses}"',
                            *map(self.function, functions))

    def node(self, number, switches):
        first = 4 * number
        cores = [self.with_cores("Core", core, core, core + 1, self.with_cores("PU", core, core, core + 1))
                 for core in range(first, first + 4)]
        return self.with_cores("Group", number, first, first + 4, self.with_cores("NUMANode", number, first, first + 4),
                               *cores, *map(self.switch, switches))

    def machine(self, nodes):
        packages = [self.with_cores("Package", number, 8 * number, 8 * number + 8,
                                    *(self.node(node, nodes[node]) for node in (2 * number, 2 * number + 1)))
                    for number in (0, 1)]
        return self.with_cores("Machine", 0, 0, 16, *packages)


def write(name):
    """Writes one of MACHINES into the test's folder, and returns its path."""
    path = Path(f"{name}.xml").absolute()
    path.write_text('<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
                    f'<topology version="2.0">\n{_Writer().machine(MACHINES[name])}</topology>\n')
    return path


def variables_for(name):
    """They have hwloc take that machine for the host. It would ignore the file beside a list of components."""
    return {"HWLOC_XMLFILE": write(name), "HWLOC_COMPONENTS": None}


def logins(**hosts):
    """The options for logins on which a host has those variables, and by default no GPU that hwloc sees."""
    return logins_with(**{host: f"HWLOC_XMLFILE={write('display')} {words}" for host, words in hosts.items()})
