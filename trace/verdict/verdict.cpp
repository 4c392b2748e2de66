// SPDX-License-Identifier: MIT
#include "trace/verdict/verdict.hpp"

#include "user/measure/units.hpp"

#include <fmt/format.h>

namespace wirelat {
namespace {

/// In the order of send_stages and receive_stages.
constexpr std::array send_hints{
    "Shorten the firewall's rules on this path, or find the slow function with latency-drill.",
    "Set TCP_NODELAY, and look at the window and the pacing rate with ss -ti.",
    "See what shares the qdisc with tc -s qdisc.",
    "Check the NIC's TX ring and its byte queue limits.",
};
constexpr std::array receive_hints{
    "Give the NIC's interrupt a CPU that has no other work, or let the reader busy-poll.",
    "Shorten the firewall's rules on this path, or find the slow function with latency-drill.",
    "Move other work off the thread that reads.",
    "Pin the reader to a CPU of its own, or let it spin or busy-poll so that it need not be woken.",
    "Read several messages a call with recvmmsg, or take the calls out with AF_XDP.",
};

std::string hint_for(size_t stage, const Evidence& evidence)
{
    if (stage == app_stage)
        return words_for(Fault::slow_server).remedy;
    if (stage == fabric_stage)
        return evidence.view == View::client
                   ? "Record the server too, to tell its time from the network's."
                   : "Lower the NICs' interrupt coalescing with ethtool -C, and shorten the path.";
    const Step& step = *std::ranges::find_if(
        steps, [&](const Step& each) { return stage < each.first_stage + each.stage_count(); });
    const size_t index = stage - step.first_stage;

    // AF_XDP passes no stack, and has no call to take out.
    const Flow* flow =
        evidence.dialogues.empty() ? nullptr : evidence.dialogues[0].flow_at(step.role);
    if (flow != nullptr && flow->af_xdp &&
        (step.sends || index == receive_stage::stack || index == receive_stage::copy))
        return "With AF_XDP, use a driver that has zero-copy, and busy-poll on a CPU of its own.";
    return step.sends ? send_hints[index] : receive_hints[index];
}

/// A sentence has no use for more than one digit.
std::string roughly(double share)
{
    return format_percent(share, 1);
}

std::string share_of(Nanos part, Nanos whole)
{
    return roughly(
        std::min(static_cast<double>(part) / static_cast<double>(std::max<Nanos>(whole, 1)), 1.0));
}

/// The largest stage, and the next if it comes close.
std::string where(RoundTrip times, View view)
{
    // Stages that shrank take nothing from the shares of those that grew.
    for (Nanos& time : times.in_stage)
        time = std::max<Nanos>(time, 0);
    const Nanos whole = times.total();
    const size_t first = largest_stage(times);
    const Nanos largest = std::exchange(times.in_stage[first], 0);
    const size_t next = largest_stage(times);

    std::string text =
        fmt::format("{} is in {}", share_of(largest, whole), stage_phrase(first, view));
    if (3 * times.in_stage[next] >= largest && largest != 0)
        text += fmt::format(" and {} in {}", share_of(times.in_stage[next], whole),
                            stage_phrase(next, view));
    return text;
}

std::string median_text(const Profile& profile, const RoundTrip& usual, const Noun& noun, View view)
{
    const auto times = usual.in_segments();
    std::array<size_t, segment_names.size()> order{0, 1, 2};
    std::ranges::sort(order, std::greater{}, [&](size_t segment) { return times[segment]; });

    std::vector<std::string> shares;
    for (const size_t segment : order)
        if (times[segment] > (usual.total() - 1) / 1000)
            shares.push_back(fmt::format("{} {}", share_of(times[segment], usual.total()),
                                         segment_label(static_cast<Segment>(segment), view)));
    const size_t stage = largest_stage(usual);
    const char* hosts = view == View::both ? " within the hosts" : " within this host";
    return fmt::format("The median {} takes {}{}: {}. The largest stage is {}, with {}.", noun.one,
                       format_duration(profile.total.quantile(0.5)),
                       profile.slowest().front()->has_fabric ? "" : hosts, fmt::join(shares, ", "),
                       stage_phrase(stage, view), format_duration(usual.in_stage[stage]));
}

/// Speaks of the slowest 1%, or of 10% if those are too few, and of 0.1% if they differ.
std::string tail_text(const Profile& profile, const RoundTrip& usual, const Noun& noun, View view,
                      std::optional<size_t>& stage)
{
    const auto has_enough = [&](double share) {
        return share * static_cast<double>(profile.count) >= least_incidents;
    };
    const double share = has_enough(0.01) ? 0.01 : 0.1;
    if (!has_enough(share))
        return fmt::format("There are too few {} to judge the tail.", noun.many);

    std::string text = fmt::format("The slowest {} take {} to {}", roughly(share),
                                   format_duration(profile.total.quantile(1 - share)),
                                   format_duration(profile.total.max()));
    const RoundTrip extra = profile.mean_between(1 - share, 1) - usual;
    if (2 * extra.total() < usual.total()) {
        text += ", which on average is close to the median.";
    } else {
        stage = largest_stage(extra);
        text += fmt::format(". Of their extra time, {}.", where(extra, view));
    }

    const RoundTrip far = profile.mean_between(0.999, 1) - usual;
    if (has_enough(0.001) && 2 * far.total() >= usual.total() && largest_stage(far) != stage) {
        stage = stage.value_or(largest_stage(far));
        text += fmt::format(" Of the slowest 0.1%'s, {}.", where(far, view));
    }
    return text;
}

std::string peaks_text(const TwoPeaks& peaks, const Noun& noun, View view)
{
    std::vector<std::string_view> traits;
    traits.reserve(peaks.separators.size());
    for (const Separator& separator : peaks.separators)
        traits.emplace_back(separator.slower_ones);
    return fmt::format(
        "There are two peaks: {} of the {} lie around {}, and {} around {}. Of the gap, {}. {}",
        roughly(peaks.faster.share), noun.many, format_duration(peaks.faster.time),
        roughly(peaks.slower.share), format_duration(peaks.slower.time), where(peaks.extra, view),
        traits.empty() ? "Nothing else in the recordings tells them apart."
                       : fmt::format("The slower ones {}.", fmt::join(traits, ", and ")));
}

std::string charge_text(const Charge& charge, const Noun& noun)
{
    const auto& [fault, host, culprit] = charge.blame;
    const std::string statement = fmt::format(
        fmt::runtime(words_for(fault).statement),
        role_names[static_cast<size_t>(host.value_or(Role::server))],
        bracketed(charge.has_other_culprits && !culprit.empty() ? "mostly " + culprit : culprit));

    std::string harm = fmt::format("That costs {} of the messages", roughly(charge.share));
    if (charge.harm == Harm::median)
        harm = "That makes up most of the median";
    if (charge.harm == Harm::tail)
        harm = fmt::format("That delays {} of the {}, by {} on average", roughly(charge.share),
                           noun.many, format_duration(charge.delay));
    return fmt::format("{}. {}.", statement, harm);
}

} // namespace

Verdict judge(const Profile& profile, const Noun& noun, const Evidence& evidence,
              const std::optional<Change>& change)
{
    if (profile.count == 0)
        return {};

    const View view = evidence.view;
    const RoundTrip usual = profile.usual();
    const auto name_flow = [&](size_t index) {
        return Dialogue(evidence.conversations[index]).text();
    };
    Verdict verdict{.median_stage = largest_stage(usual),
                    .peaks = find_two_peaks(profile, name_flow),
                    .charges = find_faults(profile, evidence)};

    std::vector<std::string>& paragraphs = verdict.paragraphs;
    paragraphs.push_back(median_text(profile, usual, noun, view));
    paragraphs.push_back(tail_text(profile, usual, noun, view, verdict.tail_stage));
    if (verdict.peaks)
        paragraphs.push_back(peaks_text(*verdict.peaks, noun, view));
    if (change)
        paragraphs.push_back(describe(*change, view));
    const auto is_recorder = [](const Charge& charge) {
        return charge.blame.fault == Fault::recorder;
    };
    for (const Charge& charge : verdict.charges)
        if (is_recorder(charge))
            paragraphs.push_back(fmt::format("Note: {} {}", charge_text(charge, noun),
                                             words_for(Fault::recorder).remedy));
    std::erase_if(verdict.charges, is_recorder);

    for (const Charge& charge : verdict.charges)
        paragraphs.push_back("Cause: " + charge_text(charge, noun));
    for (const Charge& charge : verdict.charges) {
        const std::string advice = fmt::format("Try: {}", words_for(charge.blame.fault).remedy);
        if (std::ranges::count(paragraphs, advice) == 0)
            paragraphs.push_back(advice);
    }
    if (verdict.charges.empty()) {
        // The tail comes first once it is far from the median.
        const bool is_long = profile.total.quantile(0.99) >= 3 * usual.total();
        const size_t stage =
            is_long ? verdict.tail_stage.value_or(largest_stage(usual)) : largest_stage(usual);
        paragraphs.emplace_back("No cause stands out.");
        paragraphs.push_back(
            fmt::format("Try, for {}: {}", stage_phrase(stage, view), hint_for(stage, evidence)));
    }
    return verdict;
}

} // namespace wirelat
