"""The file server of the tests: were it to answer while frozen, the tests that use it would prove nothing."""
from testhosts import wait_until


def test_every_host_waits_for_a_frozen_server(file_server, hosts):
    (file_server.path / "note").write_text("hello\n")
    assert hosts.run("n1", f"cat {file_server.path}/note").stdout == "hello\n"
    file_server.freeze()
    readers = [hosts.start(host, f"exec cat {file_server.path}/note") for host in ("head", "n1")]
    wait_until(lambda: len(file_server.waiting()) == 2, "both readers to wait")
    file_server.slow(0.01)
    file_server.thaw()
    assert [reader.finish().stdout for reader in readers] == ["hello\n"] * 2
