"""Runs the UDP cases of CPython's test_socket between two addresses, and prints how each ended.

cpython_udp_cases.py IPV4_ADDRESS IPV6_ADDRESS
"""

import importlib
import json
import select
import socket
import sys
import unittest

from test.support import socket_helper

plain_bind = socket.socket.bind


def bind_and_greet(self, address):
    """Most cases send one datagram, and the kernel carries a socket's first. So spend that one."""
    plain_bind(self, address)
    if self.type == socket.SOCK_DGRAM:
        self.sendto(b"first", self.getsockname())
        assert self.recv(10) == b"first"
        # The fast path opens when a call finds the kernel's queue empty.
        select.select([self], [], [], 0)


def main():
    socket_helper.HOST, socket_helper.HOSTv6 = sys.argv[1:]
    socket_helper.bind_port.__defaults__ = (socket_helper.HOST,)
    socket.socket.bind = bind_and_greet
    module = importlib.import_module("test.test_socket")
    cases = [
        case
        for group in unittest.defaultTestLoader.loadTestsFromModule(module)
        for case in group
        if any("UDP" in base.__name__ for base in type(case).__mro__) and "UDPLITE" not in case.id()
    ]
    outcomes = dict.fromkeys((case.id() for case in cases), "passed")
    result = unittest.TestSuite(cases).run(unittest.TestResult())
    outcomes |= {case.id(): "skipped" for case, _ in result.skipped}
    outcomes |= {case.id(): trace for case, trace in result.failures + result.errors}
    print(json.dumps(outcomes))


main()
