"""Stops NIC a's transmitter behind the driver's back, and waits for the watchdog.

The kernel complains of this, which fails a whole run. So it is no scenario among the others:
tests/lab gives it a guest of its own.
"""

import socket
from contextlib import ExitStack

from testbed import open_testbed

from .frames import Request, frame
from .nic import Nic
from .registers import write_register

SO_SNDBUFFORCE = 32

with open_testbed() as lab, ExitStack() as cleanup:
    a, b = Nic(lab.a, cleanup), Nic(lab.b, cleanup)
    write_register(a.slot, "TCTL", 0)
    a.wire.setsockopt(socket.SOL_SOCKET, SO_SNDBUFFORCE, 16 << 20)
    # Enough to fill the stack's share of the ring. The rest waits in the qdisc.
    frames = [frame(Request.PASS) for _ in range(300)]
    a.send(*frames)
    b.wire.settimeout(30)
    while b.receive() != frames[-1:]:
        pass
    print("recovered; dropped", a.counters()["tx0_dropped"])
