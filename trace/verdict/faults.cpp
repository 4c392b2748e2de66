// SPDX-License-Identifier: MIT
#include "trace/verdict/faults.hpp"

#include "trace/verdict/losses.hpp"

#include <cmath>

namespace wirelat {
namespace {

// Healthy hosts have shorter waits than these all the time.
constexpr Nanos least_median = millisecond;
constexpr Nanos least_tail_delay = 500 * microsecond;

/// In the order of Fault.
constexpr auto fault_words = std::to_array<FaultWords>({
    {"cpu_held", "CPU held", "another task{1} held the {0}'s CPU",
     "Keep that task and the reader on separate CPUs, with taskset or cpusets, or put the reader "
     "above it with chrt."},
    {"cgroup_throttle", "cgroup throttled", "the {0}'s cgroup{1} ran out of CPU quota",
     "Raise or remove the limit in that cgroup's cpu.max, which is the CPU limit in Kubernetes."},
    {"softirq_backlog", "softirq backlog", "the {0}'s softirq{1} had a backlog of packets",
     "Spread the traffic over more queues with ethtool -L or RPS, or steer this flow to a queue "
     "of its own with ethtool -N."},
    {"idle_wake_up", "wake-up from idle", "the {0}'s CPU{1} was slow to wake from idle",
     "Keep that CPU out of deep idle states with cpupower idle-set, or let the reader busy-poll."},
    {"qdisc", "full qdisc", "messages waited in the {0}'s qdisc{1}",
     "Look for a shaper or a bulk flow with tc -s qdisc, and give this flow its own queue with fq "
     "or prio."},
    {"send_buffer", "TCP send buffer", "TCP held messages back in the {0}'s send buffer",
     "Set TCP_NODELAY, and look at the window and the pacing rate with ss -ti."},
    {"packet_loss", "packet loss", "packets were lost{1}",
     "Look for drops along the path: ip -s link, ethtool -S and tc -s qdisc on the hosts, and the "
     "switches' counters."},
    {"slow_reader", "slow reader", "the {0}'s reader{1} was busy while messages waited for it",
     "Move other work off the thread that reads, or add readers."},
    {"slow_server", "slow server", "the server{1} took long between its receive and its send",
     "Profile the server's handler, or time its functions with latency-drill."},
    {"slow_hop", "slow hop", "the way between the hosts was slow",
     "Look for the hop with mtr, and check the switches' queues and the NICs' interrupt "
     "coalescing (ethtool -c)."},
    {"recorder", "the recorder held the CPU", "the recorder itself held the {0}'s CPU",
     "Start it on another CPU with taskset."},
});

std::optional<Fault> fault_of(const SlowMessage& slow)
{
    // As the kernel cuts it.
    constexpr std::string_view recorder_name = "latency-breakdo";
    switch (slow.cause) {
    case Cause::cpu_held:
        return slow.culprit == recorder_name ? Fault::recorder : Fault::cpu_held;
    case Cause::cgroup_throttle:
        return Fault::cgroup_throttle;
    case Cause::softirq_backlog:
        return Fault::softirq_backlog;
    case Cause::idle_wake_up:
        return Fault::idle_wake_up;
    case Cause::qdisc:
        return Fault::qdisc;
    case Cause::send_buffer:
        return Fault::send_buffer;
    case Cause::retransmit:
        return Fault::packet_loss;
    case Cause::slow_reader:
        return Fault::slow_reader;
    case Cause::unexplained:
        break;
    }
    return std::nullopt;
}

std::optional<Blame> recorded_blame(const Trip& trip, Nanos delay, const Evidence& evidence)
{
    std::optional<Blame> best;
    Nanos most = 0;
    std::map<Fault, Nanos> explained;
    for (size_t step = 0; step < steps.size(); step++) {
        const SlowMessage* slow = evidence.slow_message(trip, step);
        const auto fault = slow != nullptr ? fault_of(*slow) : std::nullopt;
        if (!fault)
            continue;

        // A stall after the trip's last receive is no part of it.
        const bool stall_counts = step == 1 && trip.passages[2];
        const Nanos time =
            slow->explained - (stall_counts ? 0 : std::min(slow->stalled, slow->explained));
        // Both ends of a lost segment tell of the same wait.
        const bool is_loss = fault == Fault::packet_loss;
        Nanos& sum = explained[*fault];
        sum = is_loss ? std::max(sum, time) : sum + time;
        if (sum > most && (!best || best->fault != fault || 2 * time > sum))
            best = is_loss ? Blame{*fault} : Blame{*fault, steps[step].role, slow->culprit};
        most = std::max(most, sum);
    }
    return 2 * most >= delay ? best : std::nullopt;
}

/// Some stages can mean only one thing.
std::optional<Blame> stage_blame(const Trip& trip, size_t stage, Nanos delay,
                                 const Evidence& evidence)
{
    const Dialogue dialogue(evidence.conversations[trip.conversation]);
    const auto process_at = [&](Role role) {
        const Flow* flow = dialogue.flow_at(role);
        return flow != nullptr ? flow->process : "";
    };

    if (stage == app_stage) {
        // It also holds any time in which the server had no CPU.
        if (!evidence.would_catch(trip, delay))
            return std::nullopt;
        return Blame{Fault::slow_server, Role::server, process_at(Role::server)};
    }
    if (stage == fabric_stage) {
        // The fabric also holds a peer that was not recorded, and a wait for a lost segment.
        const bool may_be_loss = dialogue.is_tcp && !evidence.would_catch(trip, delay);
        return evidence.view == View::both && !may_be_loss ? std::optional(Blame{Fault::slow_hop})
                                                           : std::nullopt;
    }
    for (const auto& [role, sends, first] : steps) {
        if (sends && stage == first + send_stage::qdisc)
            return Blame{Fault::qdisc, role};
        if (sends && stage == first + send_stage::buffer)
            return Blame{Fault::send_buffer, role};
        if (!sends && stage == first + receive_stage::socket_queue)
            return Blame{Fault::slow_reader, role, process_at(role)};
    }
    return std::nullopt;
}

/// What explains at least half of the time that a trip took over `usual`.
std::optional<Blame> blame_for(const Trip& trip, const RoundTrip& usual, const Evidence& evidence)
{
    const RoundTrip extra = trip.times - usual;
    const Nanos delay = extra.total();
    if (auto blame = recorded_blame(trip, delay, evidence))
        return blame;
    const size_t stage = largest_stage(extra);
    return 2 * extra.in_stage[stage] >= delay ? stage_blame(trip, stage, delay, evidence)
                                              : std::nullopt;
}

/// Whether a trip is far above the median, or is like a median that is slow itself.
std::optional<Harm> harm_to(const Trip& trip, const RoundTrip& usual)
{
    const Nanos median = usual.total();
    if (trip.total >= median + std::max(least_tail_delay, median / 4))
        return Harm::tail;
    if (median >= least_median && trip.total >= median / 2)
        return Harm::median;
    return std::nullopt;
}

/// The delays of some trips, by what is to blame.
class Ledger {
public:
    Ledger(const RoundTrip& usual, const Evidence& evidence) : usual_(usual), evidence_(evidence) {}

    void add(const Witness& witness)
    {
        const double delay =
            witness.weight * static_cast<double>(witness.trip->total - usual_.total());
        all_delay_ += delay;
        if (const auto blame = blame_for(*witness.trip, usual_, evidence_)) {
            Account& account = accounts_[{blame->fault, blame->host}];
            account.witnesses++;
            account.trips += witness.weight;
            account.delay += delay;
            account.by_culprit[blame->culprit] += delay;
        }
    }

    /// The faults behind at least `least_part` of the delay, the costliest first.
    [[nodiscard]] std::vector<Charge> charges(Harm harm, double least_part, double all_trips) const
    {
        std::vector<Charge> charges;
        for (const auto& [key, account] : accounts_) {
            const double share = std::min(account.trips / all_trips, 1.0);
            if (account.witnesses < least_incidents || share < least_incident_share ||
                account.delay < least_part * all_delay_)
                continue;
            const auto& [culprit, its_delay] = *std::ranges::max_element(
                account.by_culprit, {}, [](const auto& entry) { return entry.second; });
            charges.push_back(
                {{key.first, key.second, 2 * its_delay > account.delay ? culprit : ""},
                 harm,
                 share,
                 std::llround(account.delay / account.trips),
                 its_delay < 0.9 * account.delay});
        }
        std::ranges::sort(charges, std::greater{}, [](const Charge& charge) {
            return charge.share * static_cast<double>(charge.delay);
        });
        return charges;
    }

private:
    struct Account {
        uint64_t witnesses = 0;
        double trips = 0;
        double delay = 0;
        std::map<std::string, double> by_culprit;
    };

    RoundTrip usual_;
    const Evidence& evidence_;
    double all_delay_ = 0;
    std::map<std::pair<Fault, std::optional<Role>>, Account> accounts_;
};

} // namespace

const FaultWords& words_for(Fault fault)
{
    return fault_words[static_cast<size_t>(fault)];
}

Explanation explain(const Trip& trip, const RoundTrip& usual, const Evidence& evidence)
{
    const std::optional<Harm> harm = harm_to(trip, usual);
    const RoundTrip reference = harm == Harm::median ? RoundTrip{} : usual;
    return {largest_stage(trip.times - reference),
            harm ? blame_for(trip, reference, evidence)
                 : recorded_blame(trip, trip.total - usual.total(), evidence)};
}

std::vector<Charge> find_faults(const Profile& profile, const Evidence& evidence)
{
    const RoundTrip usual = profile.usual();
    Ledger middle({}, evidence);
    Ledger tail(usual, evidence);
    for (const Witness& witness : profile.witnesses())
        if (const auto harm = harm_to(*witness.trip, usual))
            (harm == Harm::tail ? tail : middle).add(witness);

    const auto all_trips = static_cast<double>(profile.total.count());
    std::vector<Charge> charges = middle.charges(Harm::median, 0.5, all_trips);
    for (Charge& charge : tail.charges(Harm::tail, 0.2, all_trips))
        if (charges.empty() || charges[0].blame.fault != charge.blame.fault ||
            charges[0].blame.host != charge.blame.host)
            charges.push_back(std::move(charge));
    add_losses(charges, profile, evidence);
    return charges;
}

} // namespace wirelat
