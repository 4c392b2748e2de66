// SPDX-License-Identifier: MIT
#include "trace/live/watch.hpp"

#include "trace/collect/timings.hpp"

#include <algorithm>
#include <bit>

namespace wirelat {
namespace {

/// Twice what Flows remembers. It numbers the ones that live on afresh.
constexpr size_t most_port_flows = 200'000;

ProbeOptions probe_options(std::optional<Nanos> threshold)
{
    if (threshold)
        return {.follows_library = true, .slow_rule = SlowRule{*threshold, true}};
    return {.follows_library = true, .tallies = ProbeOptions::Tallies::by_pid_and_server};
}

} // namespace

Watch::Watch(const LiveOptions& options)
    : threshold_(options.slower_than), scope_(options.filters),
      probes_(scope_, probe_options(threshold_)),
      containers_([this](uint64_t cgroup) { return probes_.cgroup_name(cgroup); }),
      events_(scope_, probes_, now()),
      assembler_(*this, probes_.traces_driver(), std::ref(events_.names))
{
}

bool Watch::work_until(Nanos limit)
{
    events_.drain(1);
    const std::vector<wl_slow> found = std::exchange(probes_.slow, {});
    for (const wl_slow& message : found)
        slow.push_back({message.timeline, probes_.explain(message)});
    const size_t fed = events_.feed(assembler_, limit, [&](Nanos time) { fed_until_ = time; });
    return fed == Events::a_turn || found.size() >= Probes::slow_a_turn;
}

Nanos Watch::poll()
{
    const Nanos time = now();
    const bool has_more = work_until(time - Events::settling_time);
    if (time - tidied_ > second / 4) {
        tidied_ = time;
        events_.forget_closed_ports();
        assembler_.expire(fed_until_);
    }
    if (has_more)
        return 0;
    return events_.has_ports() ? Events::poll_interval : 5 * Events::poll_interval;
}

void Watch::finish()
{
    const Nanos ended = now();
    work_until(ended - Events::settling_time);
    probes_.detach();
    while (work_until(ended)) {
    }
    assembler_.expire(ended);
}

void Watch::add(const Flow& flow)
{
    wl_timeline& common = port_flows_[flow.id] = {
        .flow = {flow.local.address, flow.remote.address, flow.local.port, flow.remote.port},
        .owner = {.pid = flow.pid, .netns = flow.netns},
        .serves = static_cast<uint8_t>(flow.serves)};
    flow.process.copy(common.owner.process.text, sizeof common.owner.process.text);
    if (port_flows_.size() > most_port_flows)
        port_flows_.erase(port_flows_.begin());
}

void Watch::add(const Message& message)
{
    const auto known = port_flows_.find(message.flow);
    if (known == port_flows_.end() || !message.nic || std::ranges::min(message.stages) < 0) {
        untimed_++;
        return;
    }

    const bool sent = message.is(Message::sent);
    wl_timeline timeline = known->second;
    timeline.is_sent = sent ? 1 : 0;
    SlowMessage times{.sent = sent, .size = message.size, .call = message.call};
    std::copy_n(message.stages.begin(), timed_stages(sent).size(), times.stages.begin());

    // Nothing tells whether a port's reader was busy or had no CPU, so no cause is named.
    if (threshold_) {
        if (times.total() > *threshold_)
            slow.push_back({timeline, times});
        return;
    }

    wl_tally_key key{};
    wl_name_tally(&timeline, 1, &key);
    count_in(port_tallies_[std::bit_cast<TallyKey>(key)], times.stages);
}

void Watch::take_tallies(const Probes::TallyVisitor& visit)
{
    probes_.take_tallies(visit);
    for (const auto& [key, tally] : std::exchange(port_tallies_, {}))
        visit(std::bit_cast<wl_tally_key>(key), tally);
}

Accounts Watch::accounts() const
{
    Accounts accounts = probes_.accounts();
    assembler_.count_into(accounts.gaps);
    accounts.gaps[gap::lost_events.name] += events_.lost_by_ports();
    accounts.gaps[gap::untimed.name] += untimed_;
    return accounts;
}

} // namespace wirelat
