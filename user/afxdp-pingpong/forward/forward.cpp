// SPDX-License-Identifier: MIT
// A piece of cable, with a delay if one is wanted.
#include "user/afxdp-pingpong/commands.hpp"
#include "user/afxdp-pingpong/forward/delay_line.hpp"
#include "user/afxdp-pingpong/results/formats.hpp"
#include "user/libwirelat/port.hpp"
#include "user/libwirelat/spin_time.hpp"
#include "user/system/ethtool.hpp"
#include "user/system/process.hpp"

#include <linux/if_packet.h>

namespace wirelat {
namespace {

constexpr size_t default_batch = 64;

/// It takes the broadcasts too, so the host could no longer be found through such an interface.
Interface unused_interface(const std::string& name)
{
    Interface interface = find_interface(name);
    for (const Address& address : list_addresses(interface).own)
        if (is_ipv4(address) || !IN6_IS_ADDR_LINKLOCAL(&address))
            throw Error(
                EBUSY,
                "{0}: the host uses it, as {1}, and would be cut off; forward between ports "
                "with no address (`ip address flush {0}`)",
                interface.label, to_text(address));

    const auto is_on_top = [&](const Interface& other) {
        return other.index == interface.master_index ||
               (other.lower_index == interface.index && other.kind != "veth");
    };
    for (const Interface& other : list_interfaces())
        if (is_on_top(other))
            throw Error(EBUSY,
                        "{}: {} is built on it, and would be cut off; forward between free ports",
                        interface.label, other.label);
    if (has_further_macs(interface))
        throw Error(EBUSY,
                    "{0}: a macvlan or the like is built on it, and would be cut off; see `bridge "
                    "fdb show dev {0}`",
                    interface.label);
    return interface;
}

/// It lasts as long as the socket, however the process ends.
Descriptor make_promiscuous(const Interface& interface)
{
    const std::string action = "make " + interface.label + " promiscuous";
    Descriptor holder(check(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0), action));
    const packet_mreq request{.mr_ifindex = static_cast<int>(interface.index),
                              .mr_type = PACKET_MR_PROMISC};
    check(setsockopt(holder.get(), SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request, sizeof request),
          action);
    return holder;
}

struct Side {
    Side(Interface named, const CommonOptions& common)
        : interface(std::move(named)), changes(interface)
    {
        // XDP would never see a tag that the NIC has removed.
        changes.try_set("feature:rx-vlan-hw-parse", "0");
        apply(common.nic, changes);
        if (interface.carrier)
            await_carrier(interface);

        PortPlan plan = common.engine.plan;
        plan.interface = interface.name;
        plan.role = Role::transit;
        plan.jumbo = true;
        plan.rx_ring = plan.rx_ring.value_or(2048);
        port = std::move(Port::open(plan)[0]);
        promiscuous = make_promiscuous(interface);
    }

    Interface interface;
    Changes changes;
    std::unique_ptr<Port> port;
    Descriptor promiscuous;
};

/// Enough for the delay at the link's full speed, within reason.
size_t line_capacity(const Interface& interface, Nanos delay)
{
    constexpr double least = 4 << 20;
    constexpr double most = 1 << 30;
    const auto link = query_link_mode(interface);
    const double bytes_a_second = (link ? link->speed : 10'000) * 1e6 / 8;
    return static_cast<size_t>(
        std::min(least + bytes_a_second * static_cast<double>(delay) / second, most));
}

class Lane {
public:
    Lane(const Side& from, const Side& to, Nanos delay, size_t batch)
        : in_(*from.port), out_(*to.port), delay_(delay),
          line_(line_capacity(from.interface, delay)), arrived_(batch), leaving_(batch),
          counts_{.from = from.interface.name, .to = to.interface.name}
    {
    }

    /// When the next frame is to leave.
    [[nodiscard]] Nanos due() const { return line_.size() != 0 ? line_.front().due : never; }

    /// Returns how many frames it took in.
    size_t take()
    {
        const int count = in_.receive(arrived_, 0);
        if (count < 0)
            throw in_.explain(count);
        const Nanos due = count == 0 || delay_ == 0 ? 0 : now() + delay_;
        const auto frames = std::span(arrived_).first(count);
        for (const wirelat_packet& frame : frames)
            if (frame.length > out_.max_frame() || !line_.push(bytes_of(frame), due))
                counts_.dropped++;
        in_.release(frames);
        return count;
    }

    void pass_on()
    {
        const Nanos time = line_.size() == 0 || delay_ == 0 ? 0 : now();
        while (ready_ < leaving_.size() && due() <= time &&
               out_.alloc({}, {&leaving_[ready_], 1}) == 1) {
            const auto frame = line_.front().frame;
            std::ranges::copy(frame, leaving_[ready_].data);
            leaving_[ready_++].length = frame.size();
            line_.pop();
        }
        if (ready_ == 0)
            return;

        for (const wirelat_packet& frame : std::span(leaving_).first(ready_))
            counts_.bytes += frame.length;
        const int sent = out_.send(std::span(leaving_).first(ready_));
        if (sent < 0)
            throw out_.explain(sent);
        std::shift_left(leaving_.data(), leaving_.data() + ready_, sent);
        ready_ -= sent;
        counts_.forwarded += sent;
        for (const wirelat_packet& frame : std::span(leaving_).first(ready_))
            counts_.bytes -= frame.length;
    }

    [[nodiscard]] bool is_idle() const { return line_.size() == 0 && ready_ == 0; }

    [[nodiscard]] Direction counts() const
    {
        Direction counts = counts_;
        counts.dropped += in_.overflowed() + line_.size() + ready_;
        return counts;
    }

private:
    Port& in_;
    Port& out_;
    Nanos delay_;
    DelayLine line_;
    std::vector<wirelat_packet> arrived_;
    std::vector<wirelat_packet> leaving_;
    size_t ready_ = 0;
    Direction counts_;
};

void carry(std::array<Lane, 2>& lanes, std::vector<pollfd> poll_set, const CommonOptions& common)
{
    const auto turn = [&] {
        size_t taken = 0;
        for (Lane& lane : lanes) {
            taken += lane.take();
            lane.pass_on();
        }
        return taken;
    };

    // It spins while it holds a frame, because a sleep would add its wake-up to the delay.
    Waiter waiter(spin_time_for(common.engine.plan.wait));
    const Nanos deadline = common.time_limit ? now() + *common.time_limit : never;
    while (!stop_requested() && (deadline == never || now() < deadline))
        waiter.wait(lanes[0].is_idle() && lanes[1].is_idle() ? signal_check_interval : 0, poll_set,
                    turn);
}

} // namespace

void run_forward(const Options& options)
{
    const CommonOptions& common = options.common;
    const Interface first = unused_interface(common.engine.plan.interface);
    const Interface other = unused_interface(options.forward.to);
    if (first.index == other.index)
        throw Error(EINVAL, "{}: it is at both ends; name another port with --to", first.label);

    const Cpus cpus(common, first);
    const Side one(first, common);
    const Side two(other, common);
    const size_t batch =
        std::min<size_t>(common.engine.batch.value_or(default_batch), tx_ring_size / 2);
    std::array lanes{Lane(one, two, options.forward.delay, batch),
                     Lane(two, one, options.forward.delay, batch)};
    std::vector<pollfd> poll_set;
    for (const Side* side : {&one, &two})
        std::ranges::copy(side->port->poll_set(), std::back_inserter(poll_set));
    fmt::print(stderr, "forwarding between {} and {}: AF_XDP {} and {} mode\n", first.label,
               other.label, mode_name(one.port->info().mode), mode_name(two.port->info().mode));

    const HostSettings host = read_host_settings(first, common.cpus);
    const auto print_counts = [&] {
        print(ForwardResult{{lanes[0].counts(), lanes[1].counts()}, host}, common);
    };
    try {
        carry(lanes, poll_set, common);
    } catch (const Error&) {
        print_counts();
        throw;
    }
    print_counts();
}

} // namespace wirelat
