// SPDX-License-Identifier: MIT
// The NIC's settings, and the network stack's.
#include "user/doctor/checks.hpp"
#include "user/measure/units.hpp"
#include "user/system/ethtool.hpp"
#include "user/system/text.hpp"

#include <fmt/format.h>

#include <sstream>

namespace wirelat {
namespace {

void check_link(Checks& checks)
{
    const Host& host = checks.host;
    const std::string name = shell_word(host.name);
    Check link = checks.add("net.link", Weight::high, "Nothing passes without a link.");
    if (host.interface && !host.interface->up)
        link.is(Status::fail, "{} is down", host.label).fix("ip link set {} up", name);
    else if (host.interface ? !host.interface->carrier : host.nic_value("carrier") == "0")
        link.is(Status::fail, "{} has no carrier", host.label)
            .fix("Check the cable and the other end");
    else if (host.interface || host.nic_value("carrier") == "1")
        link.is(Status::ok, "{} is up", host.label);

    Check speed = checks.add(
        "net.speed", Weight::high,
        "Each frame takes longer to send on a slower link, and at half duplex it waits its turn.");
    const auto mode = host.interface ? query_link_mode(*host.interface) : std::nullopt;
    if (!mode || !host.interface)
        return;
    const uint32_t fastest = query_fastest_link(*host.interface);
    if (!mode->full_duplex || mode->speed < fastest)
        speed
            .is(mode->full_duplex ? Status::warn : Status::fail,
                "{} runs at {} Mb/s, {} duplex, and can do {} Mb/s", host.label, mode->speed,
                mode->full_duplex ? "full" : "half", std::max(fastest, mode->speed))
            .fix("wirelat port set {} --speed auto, and check the cable and the switch's port",
                 name);
    else
        speed.is(Status::ok, "{} runs at {} Mb/s, full duplex", host.label, mode->speed);
}

void check_mtu(Checks& checks)
{
    constexpr int64_t standard = 1500;
    constexpr int64_t one_page = 3498;
    const Host& host = checks.host;
    Check check = checks.add("net.mtu", Weight::low,
                             "Larger frames carry more for each packet's cost, but beyond a page "
                             "many drivers lose native XDP and zero-copy.");
    const auto mtu =
        host.interface ? host.interface->mtu : leading_number(host.nic_value("mtu").value_or(""));
    if (!mtu)
        return;
    check.is(Status::ok, "the MTU is {}", *mtu);
    if (*mtu < standard || (host.for_latency && *mtu > one_page && host.device))
        check.is(Status::warn, "the MTU is {}", *mtu)
            .fix("If the whole network agrees: ip link set {} mtu {}", shell_word(host.name),
                 standard);
}

void check_rings(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add(
        "net.rings", host.for_latency ? Weight::low : Weight::medium,
        "The RX ring holds a burst while the CPU is busy. When it is full, the NIC drops frames.");
    const auto size = host.nic_setting("rx-ring");
    if (!size || *size == 0)
        return;
    const int64_t wanted =
        std::min<int64_t>(host.nic.most_rx_descriptors, host.for_latency ? 256 : 4096);
    check.is(*size < wanted ? Status::warn : Status::ok,
             "the RX ring has {} of a possible {} descriptors", *size,
             host.nic.most_rx_descriptors);
    if (*size < wanted)
        check.set("rx-ring", std::to_string(wanted));
}

void check_coalescing(Checks& checks)
{
    constexpr int64_t for_streams = 50;
    const Host& host = checks.host;
    Check check = checks.add("net.coalescing", host.for_latency ? Weight::high : Weight::medium,
                             "The NIC holds its interrupt back this long. That delays a lone "
                             "message, and saves a stream's CPU.");
    const auto time = host.nic_setting("rx-usecs");
    const bool is_adaptive = host.nic_setting("adaptive-rx") > 0;
    if (!time)
        return;

    const bool delays = is_adaptive || *time != 0;
    check.is(delays == host.for_latency ? Status::warn : Status::ok, "rx-usecs is {}{}", *time,
             is_adaptive ? ", and adaptive" : "");
    if (delays && host.for_latency)
        check.set("adaptive-rx", "0").set("rx-usecs", "0");
    else if (!delays && !host.for_latency)
        check.set("rx-usecs", std::to_string(for_streams));
}

void check_offloads(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add("net.offloads", host.for_latency ? Weight::low : Weight::medium,
                             "Without them the CPU sums and cuts up every packet. LRO holds "
                             "packets back to merge them.");
    std::vector<std::pair<std::string, bool>> wanted{
        {"rx-checksum", true}, {"tx-checksum-ip-generic", true}, {"tx-checksum-ipv4", true}};
    if (host.for_latency)
        wanted.emplace_back("rx-lro", false);
    else
        wanted.insert(
            wanted.end(),
            {{"tx-scatter-gather", true}, {"tx-generic-segmentation", true}, {"rx-gro", true}});

    std::vector<std::string> right;
    std::vector<std::string> wrong;
    for (const auto& [feature, on] : wanted) {
        const auto value = host.nic_setting("feature:" + feature);
        if (!value)
            continue;
        ((*value != 0) == on ? right : wrong)
            .push_back(feature + (*value != 0 ? " is on" : " is off"));
        if ((*value != 0) != on)
            check.set("feature:" + feature, on ? "1" : "0");
    }
    if (!wrong.empty() || !right.empty())
        check.is(wrong.empty() ? Status::ok : Status::warn, "{}",
                 fmt::join(wrong.empty() ? right : wrong, ", "));
}

void check_queues(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add("net.queues", Weight::medium,
                             "Threads that share a queue share one CPU's receive work, and AF_XDP "
                             "needs a queue for each.");
    if (host.nic.most_queues == 0)
        return;
    const size_t wanted = std::min<size_t>(
        host.for_latency ? host.chosen.count() : std::min<size_t>(host.judged().count(), 8),
        host.nic.most_queues);
    check.is(host.nic.rx_queues < wanted ? Status::warn : Status::ok,
             "{} has {} of a possible {} receive queues", host.label, host.nic.rx_queues,
             host.nic.most_queues);
    if (host.nic.rx_queues < wanted)
        check.fix("ethtool -L {} {} {}", shell_word(host.name),
                  host.nic.combines_queues ? "combined" : "rx", wanted);
}

void check_steering(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add("net.rps", Weight::medium,
                             "RPS hands each packet to another CPU, by a queue and an interrupt.");
    CpuSet used;
    for (uint32_t queue = 0;; queue++) {
        const std::string file = fmt::format("queues/rx-{}/rps_cpus", queue);
        const auto text = host.nic_value(file);
        const auto mask = text ? read_cpu_mask(*text) : std::nullopt;
        if (!text && queue != 0)
            break;
        if (!text || !mask)
            return;
        used |= *mask;
        if (mask->any() && host.for_latency)
            check.set(file, cpu_mask_text({}, *text));
    }
    if (used.none())
        check.is(Status::ok, "RPS is off");
    else
        check.is(host.for_latency ? Status::warn : Status::ok, "RPS sends packets to {}",
                 cpus_text(used));
}

/// Raises each of net.core's `names` to at least `least`.
void check_limits(Checks& checks, const char* id, Weight weight, const char* why,
                  std::initializer_list<const char*> names, int64_t least)
{
    Check check = checks.add(id, weight, why);
    std::vector<std::string> values;
    Status status = Status::ok;
    for (const char* name : names) {
        const std::string path = std::string("/proc/sys/net/core/") + name;
        const auto value = checks.host.files.number(path);
        if (!value) {
            check.is(status == Status::ok ? Status::unknown : status,
                     "net.core.{} is not in view from this namespace", name);
            return;
        }
        values.push_back(fmt::format("net.core.{} is {}", name, format_count(*value)));
        if (*value < least) {
            status = Status::warn;
            if (checks.host.files.is_read_only(path))
                check.fix("In the host's own network namespace: sysctl -w net.core.{}={}",
                          fmt::join(names, fmt::format("={} net.core.", least)), least);
            else
                check.set(path, std::to_string(least));
        }
    }
    check.is(status, "{}", fmt::join(values, ", "));
}

void check_stack(Checks& checks)
{
    const bool for_latency = checks.host.for_latency;
    const Weight weight = for_latency ? Weight::low : Weight::medium;
    check_limits(checks, "net.socket_buffers", weight,
                 "No program can ask for a larger buffer, and a full one drops datagrams.",
                 {"rmem_max", "wmem_max"}, for_latency ? 4 << 20 : 32 << 20);
    check_limits(checks, "net.backlog", Weight::low,
                 "Packets from RPS, veth and tunnels wait here, and are dropped when it is full.",
                 {"netdev_max_backlog"}, for_latency ? 1000 : 10'000);
    if (!for_latency)
        return;

    // It would make every program on the host spin, so it is the administrator's to turn on.
    Check check = checks.add("net.busy_polling", Weight::low,
                             "A reader that polls the NIC itself saves the interrupt and the "
                             "wake-up, and keeps its CPU busy.");
    const auto time = checks.host.files.number("/proc/sys/net/core/busy_read");
    if (time == 0)
        check.is(Status::warn, "net.core.busy_read is 0")
            .fix("Set SO_BUSY_POLL in the program, or for every program: sysctl -w "
                 "net.core.busy_read=50 net.core.busy_poll=50");
    else if (time)
        check.is(Status::ok, "net.core.busy_read is {}", *time);
}

/// /proc/net/snmp has a line of names and a line of values for each protocol.
std::optional<int64_t> udp_buffer_drops(const Files& files)
{
    std::vector<std::string> words;
    std::istringstream lines(files.text("/proc/net/snmp").value_or(""));
    for (std::string line; std::getline(lines, line);) {
        std::istringstream fields(line.starts_with("Udp:") ? line : "");
        for (std::string word; fields >> word;)
            words.push_back(word);
    }
    for (size_t place = 0; place < words.size() / 2; place++)
        if (words[place] == "RcvbufErrors")
            return leading_number(words[place + words.size() / 2]);
    return std::nullopt;
}

std::optional<int64_t> backlog_drops(const Files& files)
{
    std::optional<int64_t> total;
    std::istringstream lines(files.text("/proc/net/softnet_stat").value_or(""));
    for (std::string taken, dropped, rest; lines >> taken >> dropped && std::getline(lines, rest);)
        total = total.value_or(0) + leading_number("0x" + dropped).value_or(0);
    return total;
}

void check_drops(Checks& checks)
{
    const Host& host = checks.host;
    Check check = checks.add("net.drops", Weight::medium,
                             "Each drop is a lost message or a retransmit. These count since boot, "
                             "so see whether they still grow.");
    const auto counter = [&](uint64_t Drops::* field) {
        return host.interface ? std::optional(static_cast<int64_t>(host.interface->drops.*field))
                              : std::nullopt;
    };
    std::vector<std::string> found;
    std::vector<std::string> fixes;
    bool is_known = true;
    for (const auto& [count, place, fix] :
         {std::tuple{counter(&Drops::rx_nic), "missed or damaged at the NIC",
                     "`ethtool -S` says which; enlarge the RX ring or change the cable"},
          {counter(&Drops::tx), "not sent", "check the link and the qdisc"},
          {backlog_drops(host.files), "at a full backlog", "raise net.core.netdev_max_backlog"},
          {udp_buffer_drops(host.files), "at full UDP sockets",
           "raise SO_RCVBUF in the program that `ss -uam` shows dropping"}}) {
        is_known = is_known && count;
        if (count > 0) {
            found.push_back(fmt::format("{} {}", format_count(count.value_or(0)), place));
            fixes.emplace_back(fix);
        }
    }
    if (!found.empty())
        check.is(Status::warn, "packets were dropped: {}", fmt::join(found, ", "))
            .fix("In that order: {}", fmt::join(fixes, "; "));
    else if (is_known)
        check.is(Status::ok, "nothing was dropped");
}

} // namespace

void check_network(Checks& checks)
{
    // An interface with no device has no ring to fill and no interrupt to hold back.
    if (checks.host.device || checks.host.nic.rx_descriptors != 0)
        for (const auto check : {check_rings, check_coalescing, check_offloads, check_queues})
            check(checks);
    for (const auto check : {check_link, check_mtu, check_steering, check_stack, check_drops})
        check(checks);
}

} // namespace wirelat
