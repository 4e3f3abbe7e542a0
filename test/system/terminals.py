"""A terminal for a test to type at."""
import fcntl
import os
import select
import struct
import termios

import harness
from testhosts import wait_until


class Terminal:
    """Runs a command in the foreground of a new terminal of 30 rows and 100 columns."""

    def __init__(self, *argv, **options):
        self._master, slave = os.openpty()
        self._slave = slave
        self.screen = ""
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 30, 100, 0, 0))
        self.first_modes = self.modes()
        self.process = harness.Started(["env", "--default-signal", *argv], stdin=slave, stdout=slave, stderr=slave,
                                       preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), **options)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def expect(self, text, count=1):
        def shown():
            while select.select([self._master], [], [], 0)[0]:
                self.screen += os.read(self._master, 65536).decode()
            return self.screen.count(text) >= count
        try:
            wait_until(shown, repr(text), harness.DEADLINE)
        finally:
            assert shown(), self.screen

    def resize(self, rows, columns):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self._slave)

    def echoes(self):
        return bool(self.modes()[3] & termios.ECHO)

    def close(self):
        os.close(self._master)
        os.close(self._slave)
