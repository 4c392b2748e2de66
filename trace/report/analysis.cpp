// SPDX-License-Identifier: MIT
#include "trace/report/analysis.hpp"

#include "trace/join/join.hpp"
#include "trace/store/gaps_text.hpp"
#include "trace/store/rotation.hpp"
#include "user/system/process.hpp"

#include <algorithm>
#include <filesystem>

namespace wirelat {
namespace {

constexpr std::array views{View::both, View::client, View::server};

const RecordingReader* earlier_copy_of_last(const Recordings& recordings)
{
    for (const RecordingReader& earlier : recordings)
        if (&earlier != &recordings.back() && same_run(earlier, recordings.back()) &&
            earlier.session().started == recordings.back().session().started)
            return &earlier;
    return nullptr;
}

Recordings open_recordings(const std::vector<std::string>& files)
{
    Recordings recordings;
    for (const std::string& file : files) {
        recordings.emplace_back(file);
        if (const RecordingReader* earlier = earlier_copy_of_last(recordings))
            throw Error(EINVAL, "{} and {} are the same recording; give one from each host",
                        earlier->label(), recordings.back().label());
    }

    // A rotated file brings its older half along.
    for (size_t index = 0; index < files.size(); index++) {
        const Session& session = recordings[index].session();
        if (session.started == session.run || !std::filesystem::exists(older_half(files[index])))
            continue;
        recordings.emplace_back(older_half(files[index]));
        if (!same_run(recordings[index], recordings.back()) ||
            earlier_copy_of_last(recordings) != nullptr)
            recordings.pop_back();
    }
    return recordings;
}

Conversations& with_traffic(const Recordings& recordings, Conversations& conversations)
{
    if (has_several_hosts(recordings)
            ? std::ranges::any_of(conversations.all, &Conversation::has_both_ends)
            : !conversations.all.empty())
        return conversations;
    for (const RecordingReader& recording : recordings) {
        if (!recording.flows().empty())
            continue;
        std::string left_out = describe_accounts(recording.accounts());
        if (!left_out.empty()) {
            left_out.pop_back();
            left_out.insert(0, ". It left out:\n");
        }
        throw Error(
            ENODATA,
            "{}: it holds no messages; record while there is traffic, and check the filters{}",
            recording.label(), left_out);
    }
    throw Error(ENODATA,
                "the recordings share no flow; record the client and the server at the same "
                "time, or give one file to see that host alone");
}

std::string describe(const Subject& subject)
{
    return subject.view == View::both ? subject.noun().many + " at both ends"
                                      : fmt::format("{} at a {} alone", subject.noun().many,
                                                    view_names[static_cast<size_t>(subject.view)]);
}

} // namespace

Noun Subject::noun() const
{
    if (direction) {
        const char* way = direction_labels[*direction];
        return {fmt::format("message from {}", way), fmt::format("messages from {}", way)};
    }
    return view == View::server ? Noun{"exchange", "exchanges"} : Noun{"round trip", "round trips"};
}

Analysis::Analysis(const std::vector<std::string>& files)
    : recordings_(open_recordings(files)), landmarks_(recordings_),
      conversations_(recordings_, landmarks_),
      clocks_(recordings_, with_traffic(recordings_, conversations_), landmarks_),
      context_{recordings_, conversations_.all, clocks_, *this}
{
}

void Analysis::add(const Exchange& exchange)
{
    const Trip trip(exchange, context_);
    of(exchange.view, exchange.weight).round_trips.add(exchange, trip);
    for (TripWatcher* watcher : watchers_)
        watcher->add(exchange, trip);
}

void Analysis::add(const Transit& transit)
{
    const Trip trip(transit, context_);
    const size_t direction = transit.from_client ? 0 : 1;
    Breakdown& breakdown = of(transit.view, transit.weight);
    breakdown.one_way[direction].add(transit);
    breakdown.one_way_trips[direction].add(trip);
    for (TripWatcher* watcher : watchers_)
        watcher->add(transit, trip);
}

void Analysis::unmatched_request(View view, Unmatched reason)
{
    of(view).round_trips.unmatched[static_cast<size_t>(reason)]++;
}

void Analysis::unmatched_message(Unmatched reason)
{
    unmatched_messages_[static_cast<size_t>(reason)]++;
}

Breakdown& Analysis::of(View view, uint32_t sample)
{
    auto& breakdown = views_[static_cast<size_t>(view)];
    if (!breakdown)
        breakdown = std::make_unique<Breakdown>();
    breakdown->sparsest_sample = std::max(breakdown->sparsest_sample, sample);
    return *breakdown;
}

uint64_t Analysis::messages(View view) const
{
    const auto& breakdown = views_[static_cast<size_t>(view)];
    return breakdown ? breakdown->messages() : 0;
}

Subject Analysis::choose_subject()
{
    // One host is shown in the role in which it has the most traffic.
    const View view = has_several_hosts(recordings_)
                          ? View::both
                          : std::ranges::max(views, {}, [&](View each) { return messages(each); });

    const Breakdown& breakdown = of(view);
    const RoundTrips& trips = breakdown.round_trips;
    const auto count_of = [&](Unmatched reason) {
        return trips.unmatched[static_cast<size_t>(reason)];
    };
    if (trips.count != 0 &&
        trips.count >= count_of(Unmatched::no_reply) + count_of(Unmatched::overlapping))
        return {view};

    // With as many replies as requests, chance must not choose between them.
    return {view, breakdown.one_way[1].count > 2 * breakdown.one_way[0].count ? 1 : 0};
}

Findings Analysis::run(const std::vector<TripWatcher*>& watchers,
                       const std::optional<Baseline>& baseline)
{
    watchers_ = watchers;
    join(context_, conversations_);

    const Subject subject = choose_subject();
    const Breakdown& breakdown = of(subject.view);
    const Profile& profile = subject.profile_in(breakdown);
    std::vector<const Profile*> shown{&profile};
    if (subject.direction)
        shown.push_back(&breakdown.one_way_trips[1 - *subject.direction]);

    Findings findings{.subject = subject,
                      .breakdown = breakdown,
                      .evidence = Evidence(context_, conversations_, subject.view, shown),
                      .unmatched_messages =
                          subject.view == View::both ? unmatched_messages_ : UnmatchedCounts{},
                      .clocks = clocks_.comparisons()};
    for (const View other : views)
        findings.other_messages += other == subject.view ? 0 : messages(other);

    if (baseline && profile.count != 0) {
        if (baseline->subject != subject)
            throw Error(EINVAL,
                        "the baseline has {}, and this run has {}; record both alike, and give "
                        "them as in: report client.db server.db --baseline old-client.db "
                        "old-server.db",
                        describe(baseline->subject), describe(subject));
        findings.change = {baseline->outline, outline_of(profile), baseline->trips};
    }
    findings.verdict = judge(profile, subject.noun(), findings.evidence, findings.change);
    return findings;
}

Baseline read_baseline(const std::vector<std::string>& files)
{
    Analysis analysis(files);
    const Findings findings = analysis.run();
    if (stop_requested())
        throw Error(EINTR, "interrupted while reading the baseline");
    const Profile& profile = findings.subject.profile_in(findings.breakdown);
    if (profile.count == 0)
        throw Error(ENODATA, "the baseline has no message that was followed from its send to its "
                             "receive; a report on it alone says why");
    return {findings.subject, outline_of(profile), profile.count};
}

} // namespace wirelat
