"""`wirelat run` beside the kernel's firewall, routes and other sockets."""

import select
import socket
import struct
import time

import pytest

from jobs import PORT
from testbed import add_veth, open_testbed, wait_until

from .checks import assert_ordinary_traffic
from .puppet import Puppet, open_peer, start_fast

IP_ADD_SOURCE_MEMBERSHIP = 39
GROUP = "239.1.2.3"
REUSE = "s.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)"


def nft(host, chain, *rules):
    body = "".join(f"{rule}\n" for rule in rules)
    host.run("nft", f"flush ruleset\ntable inet t {{\nchain c {{\n{chain};\n{body}}}\n}}")


def is_silent(listener):
    return not select.select([listener], [], [], 0.1)[0]


INPUT = "type filter hook input priority 0"
OUTPUT = "type filter hook output priority 0"


def test_a_socket_that_a_rule_could_reach_stays_with_the_kernel(lab):
    puppet, peer = start_fast(lab)
    harmless = [
        (INPUT, f"udp dport {PORT + 1} drop", "tcp dport 22 counter", "iifname eth9* drop"),
        (OUTPUT, f"udp sport {PORT + 1} drop", "ip protocol icmp drop", "oif lo accept"),
        ("type filter hook forward priority 0; policy drop", "counter"),
    ]
    applying = [
        (INPUT, f"udp dport {PORT} counter"),
        (INPUT, "counter tcp dport 22 accept"),
        (INPUT, "iifname eth* udp dport != 5 counter"),
        (INPUT + "; policy drop", "tcp dport 22 accept", "udp sport > 0 accept"),
        (OUTPUT, f"udp dport {PORT + 1} drop"),
        ("type filter hook prerouting priority 0", f"udp dport 53 udp dport set {PORT}"),
    ]
    for index, rules in enumerate(applying):
        nft(lab.b, *rules)
        wait_until(lambda: puppet.echo(peer, 3) == (3, 3), str(rules), 5)
        nft(lab.b, *harmless[index % len(harmless)])
        puppet.speed_up(peer)
    assert "the firewall could apply to it (chain c of table t)" in puppet.notes

    # The rule holds although the program makes no call meanwhile.
    said = puppet.notes
    nft(lab.b, INPUT, f"udp dport {PORT} drop")
    wait_until(lambda: puppet.notes != said, "a note", 5)
    peer.send(b"unwanted")
    assert puppet("drain(s)") == []


def test_a_rule_that_comes_and_goes_between_calls(lab):
    puppet, peer = start_fast(lab)
    assert puppet.echo(peer, 600) == (0, 0)
    nft(lab.b, INPUT, "counter")
    puppet.wait_for_note("the firewall could apply")
    lab.b.run("nft", "flush ruleset")
    time.sleep(0.05)
    puppet.speed_up(peer)
    assert puppet.echo(peer, 600) == (0, 0)


def test_a_link_that_is_down_holds_nothing_up(lab):
    puppet, peer = start_fast(lab)
    discard = struct.pack("H", socket.AF_INET) + struct.pack(
        "!H4s8x", 9, socket.inet_aton(lab.a.address)
    )
    flood = f"for _ in range(50_000): libc.sendto(3, b'', 0, 0, {discard}, 16)"
    puppet.do(
        f"flood = threading.Thread(target=exec, args=({flood!r}, globals()))", "flood.start()"
    )
    lab.b.run("ip", "link", "set", "eth0", "down")
    lab.b.run("ip", "link", "set", "eth0", "address", "02:00:00:00:07:07")
    assert puppet("flood.join(5)", "flood.is_alive()") is False
    lab.b.run("ip", "link", "set", "eth0", "up")
    lab.a.run("ip", "neighbour", "flush", "dev", "eth0")
    puppet.speed_up(peer)


def test_forwarded_traffic_does_not_slow_a_wildcard_socket(lab):
    puppet, peer = start_fast(lab)
    lab.a.run("ip", "route", "add", "198.19.0.7", "via", lab.b.address)
    passing = lab.a.open_socket()
    for _ in range(10):
        passing.sendto(b"passing through", ("198.19.0.7", PORT))
        assert puppet.echo(peer, 1) == (0, 0)
    assert puppet("drain(s)") == []


def test_the_user_may_skip_the_firewall(lab):
    nft(lab.b, INPUT, "counter")
    puppet, peer = start_fast(lab, "--ignore-firewall")
    assert puppet.echo(peer) == (0, 0)

    policy = ("src", "0.0.0.0/0", "dst", "198.19.0.0/24", "dir", "out", "action", "block")
    lab.b.run("ip", "xfrm", "policy", "add", *policy)
    puppet.wait_for_note("an IPsec policy could apply")
    assert puppet.echo(peer) == (10, 10)


@pytest.mark.parametrize("version", [4, 6])
def test_routes_and_neighbours_are_followed(lab, version):
    near, far = (lab.a.address, lab.b.address) if version == 4 else (lab.a.address6, lab.b.address6)
    puppet, peer = start_fast(lab, address=far)
    send = f"s.sendto(b'x', {peer.getsockname()})"

    def reaches_peer():
        assert puppet(send) == 1
        return not is_silent(peer) and peer.recv(100) == b"x"

    wrong = ("lladdr", "02:00:00:00:09:09", "dev", "eth0", "nud", "permanent")
    lab.b.run("ip", "neighbour", "replace", near, *wrong)
    wait_until(lambda: not reaches_peer(), "the new neighbour", 2)
    lab.b.run("ip", "neighbour", "del", near, "dev", "eth0")
    wait_until(reaches_peer, "the neighbour to be found again", 2)
    puppet.speed_up(peer)

    lab.b.run("ip", "route", "add", "prohibit", near)
    wait_until(lambda: puppet(send) == "PermissionError", "the route", 2)
    lab.b.run("ip", "route", "replace", near, "dev", "eth0", "mtu", 1300, "hoplimit", 7)
    while not is_silent(peer):
        peer.recv(100)
    puppet.speed_up(peer)

    level, option = (0, 12) if version == 4 else (socket.IPPROTO_IPV6, socket.IPV6_RECVHOPLIMIT)
    peer.setsockopt(level, option, 1)
    for size, by_kernel in ((1200, 0), (1400, 1)):
        before = puppet.kernel_counts()[1]
        puppet.do(f"s.sendto(bytes({size}), {peer.getsockname()})")
        data, control, *_ = peer.recvmsg(2000, 100)
        assert (len(data), control[0][2]) == (size, struct.pack("i", 7))
        assert puppet.kernel_counts()[1] - before == by_kernel

    lab.b.run("ip", "link", "set", "eth0", "address", "02:00:00:00:07:07")
    lab.a.run("ip", "neighbour", "flush", "dev", "eth0")
    puppet.speed_up(peer)


def test_another_interface_and_a_vanished_one_go_through_the_kernel(lab):
    add_veth((lab.a, "eth1"), (lab.b, "eth1"))
    lab.a.run("ip", "address", "add", "198.19.0.1/24", "dev", "eth1")
    lab.b.run("ip", "address", "add", "198.19.0.2/24", "dev", "eth1")
    puppet, peer = start_fast(lab)
    other = open_peer(lab, "198.19.0.2")
    assert puppet.echo(other) == (10, 10)
    assert "its route takes another interface" in puppet.notes
    puppet.speed_up(peer)

    lab.b.run("ip", "link", "del", "eth0")
    puppet.wait_for_note("eth0 is gone")
    assert puppet.echo(other) == (10, 10)
    puppet.finish()


def test_a_bad_checksum_or_source_is_not_delivered(lab):
    lab.b.run("sysctl", "-w", "net.ipv4.conf.all.rp_filter=1")
    puppet, peer = start_fast(lab)
    with lab.a.inside():
        raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW)

    def forge(source, checksum, payload):
        addresses = socket.inet_aton(source) + socket.inet_aton(lab.b.address)
        ip = struct.pack("!BBHIBBH", 0x45, 0, 0, 0, 64, 17, 0) + addresses
        udp = struct.pack("!HHHH", 5, PORT, 8 + len(payload), checksum)
        raw.sendto(ip + udp + payload, (lab.b.address, 0))

    with raw:
        before = puppet.kernel_counts()
        forge(lab.a.address, 0x1234, b"damaged")
        forge(lab.a.address, 0, b"no checksum")
        assert puppet("drain(s)") == [b"no checksum"]
        assert puppet.kernel_counts() == before
        for _ in range(3):
            forge("203.0.113.9", 0, b"no route back")
            assert puppet("drain(s)") == []
    puppet.speed_up(peer)


def test_traffic_for_a_later_socket_is_not_taken(lab):
    puppet, peer = start_fast(lab)
    puppet.do(REUSE)
    puppet.speed_up(peer)
    assert_ordinary_traffic(lab)
    for address in (lab.b.address, ""):
        with lab.b.open_socket() as later:
            later.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            later.bind((address, PORT))
            peer.send(b"theirs")
            assert later.recv(100) == b"theirs"
        assert puppet.echo(peer)[1] == 0
        puppet.speed_up(peer)


@pytest.mark.parametrize("bound", ["", GROUP])
def test_multicast_is_shared_with_whoever_else_listens(lab, bound):
    membership = socket.inet_aton(GROUP) + socket.inet_aton(lab.b.address)
    puppet = Puppet(lab.b)
    puppet.do("s = socket(AF_INET, SOCK_DGRAM)", REUSE, f"s.bind({(bound, PORT)})")
    one_source = membership + socket.inet_aton(lab.a.address)
    join = (
        (IP_ADD_SOURCE_MEMBERSHIP, one_source) if bound else (socket.IP_ADD_MEMBERSHIP, membership)
    )
    puppet.do(f"s.setsockopt(0, *{join})")
    sender = lab.a.open_socket()
    sender.setsockopt(0, socket.IP_MULTICAST_IF, socket.inet_aton(lab.a.address))

    def by_kernel():
        puppet.do("select.select([s], [], [], 0)")
        before = puppet.kernel_counts()[0]
        sender.sendto(b"all", (GROUP, PORT))
        assert puppet("s.recv(100)") == b"all"
        return puppet.kernel_counts()[0] - before

    for family, address in ((socket.AF_INET, GROUP), (socket.AF_INET, ""), (socket.AF_INET6, "")):
        wait_until(lambda: not by_kernel(), "the fast path", 5)
        with lab.b.open_socket(family) as other:
            other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            other.bind((address, PORT))
            other.setsockopt(0, socket.IP_ADD_MEMBERSHIP, membership)
            assert by_kernel(), (family, address)
            assert other.recv(100) == b"all"

    wait_until(lambda: not by_kernel(), "the fast path", 5)
    sender.sendto(b"before the fork", (GROUP, PORT))
    assert puppet("os.system('true')", "drain(s)") == [b"before the fork"]


@pytest.mark.timed
def test_a_reader_that_falls_behind_loses_nothing_and_starves_nobody(lab):
    roomy = "s.setsockopt(SOL_SOCKET, 33, 8 << 20)"  # SO_RCVBUFFORCE
    puppet, peer = start_fast(lab, before_bind=[roomy])
    puppet.serve("t", "AF_INET", PORT + 1)
    other = open_peer(lab, port=PORT + 1)
    puppet.speed_up(other, "t")
    puppet.speed_up(peer)

    sent = [b"%d" % number * (1000 if number % 700 == 699 else 1) for number in range(2000)]
    for datagram in sent:
        peer.send(datagram)
    assert puppet.echo(other, name="t") == (0, 0)
    assert puppet("drain(s)") == sent
    puppet.speed_up(peer)


def test_every_queue_is_served():
    with open_testbed(queues=4) as lab:
        puppet, _ = start_fast(lab)
        assert [puppet.echo(open_peer(lab), 2) for _ in range(20)] == [(0, 0)] * 20


@pytest.mark.vm
def test_a_vlan_fragments_and_a_fork_in_zero_copy(lab):
    for host, address in ((lab.a, "198.19.0.1/24"), (lab.b, "198.19.0.2/24")):
        host.run("ip", "link", "add", "link", "eth0", "name", "v7", "up", "type", "vlan", "id", 7)
        host.cleanup.callback(host.run, "ip", "link", "del", "v7")
        host.run("ip", "address", "add", address, "dev", "v7")
        # With the default, the kernel itself lets a datagram overtake fragments.
        host.run("tc", "qdisc", "replace", "dev", "eth0", "root", "pfifo")
        host.cleanup.callback(host.run, "tc", "qdisc", "del", "dev", "eth0", "root")
    lab.b.interface = "v7"
    puppet, peer = start_fast(lab, spin="5s", address="198.19.0.2")

    sent = [b"small", b"fragmented" * 400, b"small again"]
    for datagram in sent:
        peer.send(datagram)
    assert puppet("[s.recv(9000) for _ in range(3)]") == sent
    puppet.speed_up(peer)
    puppet.do(f"for data in {sent}: s.sendto(data, {peer.getsockname()})")
    assert [peer.recv(9000) for _ in sent] == sent

    peer.send(b"kept")
    assert puppet("select.select([s], [], [])", "os.system('true')", "s.recv(100)") == b"kept"
    assert puppet.finish()["mode"] == "zero-copy"
