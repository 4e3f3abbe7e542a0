"""Test hosts: a head and hosts n1..nN as namespaces of one machine, with no route out.

`cluster`, beside this file, makes the namespaces of the head. Everything here runs inside them, and keeps its state in
/run/cluster, which only they see. So any process inside can add hosts, and any number of clusters can run at once.
"""
import contextlib
import ctypes
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path

ROOT = Path("/run/cluster")
HOME = ROOT / "home"
MOUNTS = ROOT / "mounts"  # What one host mounts below it, all hosts see.
AGENT = ROOT / "bin/ssh"
OPENSSH = Path("/usr/bin/ssh")
HEAD = "head"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
MAX_HOSTS = 250

_NEW_MOUNT_UTS_NET = 0x00020000 | 0x04000000 | 0x40000000
_BIND = 0x1000
_SHARED = 0x100000
_libc = ctypes.CDLL(None, use_errno=True)


def inside() -> bool:
    return (ROOT / "hosts" / HEAD).exists()


def wait_until(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    """Polls until `condition` holds; raises TimeoutError that names `what` otherwise."""
    deadline = time.monotonic() + seconds
    pause = 0.002
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)


def _number(host: str) -> int:
    return 254 if host == HEAD else int(host[1:])


def ipv4(host: str) -> str:
    return f"10.77.0.{_number(host)}"


def ipv6(host: str) -> str:
    return f"fd77::{_number(host)}"


def _mac(host: str) -> str:
    return f"02:77:00:00:00:{_number(host):02x}"


def _names(count: int) -> list[str]:
    return [f"n{number}" for number in range(1, count + 1)]


def tmpdir(host: str) -> Path:
    """The host's TMPDIR, which no other host sees."""
    return ROOT / "tmp" / host


def _holder(host: str) -> Path:
    """The /proc entry of the sleeping process that keeps a host's namespaces open."""
    return ROOT / "hosts" / host / "process"


def path_on(host: str, path: Path | str) -> Path:
    """The name by which any host reaches an absolute path as `host` sees it."""
    return _holder(host) / "root" / Path(path).relative_to("/")


def running() -> list[str]:
    """The hosts that are up, the head last."""
    return sorted((entry.name for entry in (ROOT / "hosts").iterdir() if not entry.is_symlink()), key=_number)


def _check(result: int, what: str) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")


def _mount(source: Path | str, target: Path | str, kind: str = "", flags: int = 0) -> None:
    _check(_libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), flags, None), f"mount {target}")


def _replace_file(path: str, text: str) -> None:
    copy = ROOT / "etc" / Path(path).name
    copy.write_text(text)
    if os.path.exists(path):
        _mount(copy, path, flags=_BIND)


def _ip(commands: Iterable[str]) -> None:
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands) + "\n", text=True, check=True,
                   env={"PATH": SYSTEM_PATH})


def _login_environment(host: str, path: str) -> dict[str, str]:
    sanitizers = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    return {"PATH": path, "HOME": str(HOME), "TMPDIR": str(tmpdir(host)), "USER": os.environ["USER"], **sanitizers}


def _furnish(host: str, link: str) -> None:
    """Turns the caller's fresh namespaces into `host`; `link` is the `ip` command that makes its eth0."""
    socket.sethostname(host)
    _mount("tmpfs", "/dev/shm", "tmpfs")
    _mount("tmpfs", ROOT / "tmp", "tmpfs")
    tmpdir(host).mkdir()
    tmpdir(host).chmod(0o1777)
    with contextlib.suppress(PermissionError):  # Some containers forbid it. Only UCX reads these folders.
        _mount("sysfs", ROOT / "sys", "sysfs")
        for folder in ("class/net", "devices/virtual/net"):
            _mount(ROOT / "sys" / folder, f"/sys/{folder}", flags=_BIND)
    # The kernel learns at most 1,024 neighbours for all namespaces together. Permanent ones do not count.
    peers = [HEAD, *_names(int((ROOT / "capacity").read_text()))]
    _ip(["link set lo up", link, f"link set eth0 address {_mac(host)} addrgenmode none", "link set eth0 up",
         f"address add {ipv4(host)}/24 dev eth0", f"address add {ipv6(host)}/64 dev eth0 nodad",
         f"address add fe80::{_number(host)}/64 dev eth0 nodad", "route add 224.0.0.0/4 dev eth0",
         *(f"neighbour add {address(peer)} lladdr {_mac(peer)} dev eth0 nud permanent"
           for peer in peers if peer != host for address in (ipv4, ipv6))])


def _hold(host: str) -> None:
    """Leaves a sleeping process in the caller's namespaces, and publishes it as `host`."""
    folder = _holder(host).parent
    folder.mkdir()
    pid = _start_service(host, "holder", ["sleep", "infinity"])
    _holder(host).symlink_to(f"/proc/{pid}")
    for alias in (ipv4(host), ipv6(host), f"{host}-v6"):
        with contextlib.suppress(FileExistsError):
            (folder.parent / alias).symlink_to(host)


def _start_service(host: str, name: str, argv: list[str]) -> int:
    folder = _holder(host).parent
    with open(folder / f"{name}.log", "wb") as log:
        pid = subprocess.Popen(argv, env=_login_environment(host, f"{AGENT.parent}:{SYSTEM_PATH}"), cwd="/",
                               stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True).pid
    (folder / f"{name}.pid").write_text(str(pid))
    return pid


def services(host: str = "*") -> set[int]:
    """The processes that belong to the hosts themselves."""
    return {int(file.read_text()) for file in (ROOT / "hosts").glob(f"{host}/*.pid") if not file.parent.is_symlink()}


def found(capacity: int) -> None:
    """Makes the head of a cluster of up to `capacity` hosts. The caller is process 1 of fresh namespaces."""
    _mount("tmpfs", "/run", "tmpfs")
    for folder in ("bin", "etc", "home", "hosts", "mounts", "ssh", "sys", "tmp", "work"):
        (ROOT / folder).mkdir(parents=True)
    Path("/run").chmod(0o755)
    _mount("tmpfs", MOUNTS, "tmpfs")
    _mount("none", MOUNTS, flags=_SHARED)
    (ROOT / "capacity").write_text(str(capacity))
    user = os.environ["USER"] = os.environ["LOGNAME"] = "root" if os.getuid() == 0 else "tester"
    # ssh and sshd take the home folder from passwd, not from HOME.
    _replace_file("/etc/passwd", f"{user}:*:{os.getuid()}:{os.getgid()}::{HOME}:/bin/sh\n"
                  "sshd:*:65533:65534::/run/sshd:/bin/false\nnobody:*:65534:65534::/nonexistent:/bin/sh\n")
    _replace_file("/etc/shadow", "")
    _replace_file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")
    _replace_file("/etc/hosts", "127.0.0.1 localhost\n::1 ip6-localhost\n" + "".join(
        f"{ipv4(host)} {host}\n{ipv6(host)} {host}-v6\n" for host in [HEAD, *_names(capacity)]))
    _furnish(HEAD, "link add eth0 type bridge mcast_snooping 0")
    os.environ.update(HOME=str(HOME), TMPDIR=str(tmpdir(HEAD)))
    os.environ.pop("XDG_RUNTIME_DIR", None)
    subprocess.run(["cc", "-O1", "-static", "-o", AGENT, Path(__file__).with_name("agent.c")], check=True)
    _hold(HEAD)


def _fork_host(host: str) -> int:
    pid = os.fork()
    if pid != 0:
        return pid
    try:
        _check(_libc.unshare(_NEW_MOUNT_UTS_NET), "unshare")
        _furnish(host, f"link add eth0 type veth peer name to-{host} netns 1")
        _hold(host)
        os._exit(0)
    except BaseException as error:
        os.write(2, f"{host}: {error}\n".encode())
        os._exit(1)


def _start(hosts: list[str]) -> None:
    statuses = [os.waitpid(pid, 0)[1] for pid in [_fork_host(host) for host in hosts]]
    if any(statuses):
        raise RuntimeError("a test host did not come up")
    _ip(f"link set to-{host} addrgenmode none master eth0\nlink set to-{host} up" for host in hosts)
    for host in [*hosts, HEAD]:  # The kernel notices a carrier up to a second late.
        state = path_on(host, "/sys/class/net/eth0/operstate")
        wait_until(lambda: not state.exists() or state.read_text() == "up\n", f"{host}'s link")


def up(count: int) -> list[str]:
    """Returns the names n1..nCOUNT, having started those that did not run."""
    if count > int((ROOT / "capacity").read_text()):
        raise ValueError(f"this cluster has no room for {count} hosts; start it with --capacity {count}")
    missing = [host for host in _names(count) if not _holder(host).exists()]
    if missing:
        _start(missing)
    return _names(count)


def rebuild(host: str) -> None:
    """Replaces a host by a fresh one, which undoes whatever was done to its network and mounts."""
    subprocess.run(["ip", "link", "delete", f"to-{host}"], env={"PATH": SYSTEM_PATH}, capture_output=True)
    for pid in services(host):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    shutil.rmtree(_holder(host).parent)
    _start([host])


def command_on(host: str, script: str) -> list[str]:
    """The command line that runs a shell script on `host`, as a login would."""
    return [str(AGENT), "--", host, script]


def serve(host: str, name: str, command: str) -> None:
    """Starts a server that belongs to the host. Its output goes to /run/cluster/hosts/HOST/NAME.log."""
    _start_service(host, name, command_on(host, f"exec {command}"))


def _make_ssh_keys() -> None:
    (HOME / ".ssh").mkdir(mode=0o700)
    Path("/run/sshd").mkdir(mode=0o755)
    for key in (ROOT / "ssh/host_key", HOME / ".ssh/id_ed25519"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    shutil.copy(HOME / ".ssh/id_ed25519.pub", HOME / ".ssh/authorized_keys")
    (HOME / ".ssh/known_hosts").write_text("* " + (ROOT / "ssh/host_key.pub").read_text())


def start_sshd(hosts: Iterable[str]) -> None:
    """Gives each host that lacks one a real OpenSSH server, which accepts /usr/bin/ssh from any test host."""
    if not (HOME / ".ssh").exists():
        _make_ssh_keys()
    missing = [host for host in hosts if not (ROOT / "hosts" / host / "sshd.pid").exists()]
    for host in missing:
        variables = " ".join(f'"{name}={value}"' for name, value in _login_environment(host, SYSTEM_PATH).items())
        config = ROOT / "hosts" / host / "sshd_config"
        config.write_text(f"HostKey {ROOT}/ssh/host_key\nPidFile none\nUsePAM no\nStrictModes no\n"
                          f"PasswordAuthentication no\nMaxStartups 200\nSetEnv {variables}\n")
        serve(host, "sshd", f"/usr/sbin/sshd -D -e -f {config}")
    for host in missing:
        log = ROOT / "hosts" / host / "sshd.log"
        wait_until(lambda: "Server listening on ::" in log.read_text(), f"sshd on {host} (see {log})")
