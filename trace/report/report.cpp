// SPDX-License-Identifier: MIT
#include "trace/report/report.hpp"

#include "trace/join/join.hpp"
#include "trace/report/findings.hpp"
#include "trace/report/gaps_text.hpp"
#include "trace/store/rotation.hpp"
#include "user/system/process.hpp"

#include <algorithm>
#include <filesystem>

namespace wirelat {
namespace {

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

void require_traffic(const Recordings& recordings, const Conversations& conversations)
{
    if (has_several_hosts(recordings)
            ? std::ranges::any_of(conversations.all, &Conversation::has_both_ends)
            : !conversations.all.empty())
        return;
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

class Collector final : public JoinSink {
public:
    Collector(const std::vector<Conversation>& conversations, bool prints_csv)
        : conversations_(conversations), prints_csv_(prints_csv)
    {
    }

    void add(const Exchange& exchange) override
    {
        of(exchange.view, exchange.weight).round_trips.add(exchange);
        if (prints_csv_)
            fmt::print("{}", csv_row(exchange, Dialogue(conversations_[exchange.conversation])));
    }

    void add(const Transit& transit) override
    {
        of(transit.view, transit.weight).one_way[transit.from_client ? 0 : 1].add(transit);
    }

    void unmatched_request(View view, Unmatched reason) override
    {
        of(view).round_trips.unmatched[static_cast<size_t>(reason)]++;
    }

    void unmatched_message(Unmatched reason) override
    {
        unmatched_messages[static_cast<size_t>(reason)]++;
    }

    Breakdown& of(View view, uint32_t sample = 1)
    {
        auto& breakdown = views_[static_cast<size_t>(view)];
        if (!breakdown)
            breakdown = std::make_unique<Breakdown>();
        breakdown->sparsest_sample = std::max(breakdown->sparsest_sample, sample);
        return *breakdown;
    }

    [[nodiscard]] uint64_t messages(View view) const
    {
        const auto& breakdown = views_[static_cast<size_t>(view)];
        return breakdown ? breakdown->messages() : 0;
    }

    UnmatchedCounts unmatched_messages{};

private:
    const std::vector<Conversation>& conversations_;
    bool prints_csv_;
    std::array<std::unique_ptr<Breakdown>, view_names.size()> views_;
};

Findings gather(const JoinContext& context, Collector& collector)
{
    // One host is shown in the role in which it has the most traffic.
    constexpr std::array views{View::both, View::client, View::server};
    const auto messages_in = [&](View view) { return collector.messages(view); };
    const View view = has_several_hosts(context.recordings)
                          ? View::both
                          : std::ranges::max(views, {}, messages_in);

    Findings findings{.recordings = context.recordings,
                      .view = view,
                      .breakdown = collector.of(view),
                      .unmatched_messages =
                          view == View::both ? collector.unmatched_messages : UnmatchedCounts{},
                      .clocks = context.clocks.comparisons()};
    for (const View other : views)
        findings.other_messages += other == view ? 0 : messages_in(other);

    for (size_t index = 0; index < context.conversations.size(); index++) {
        const Conversation& conversation = context.conversations[index];
        const Origin recorded{0, index, conversation.ends[0].flow != nullptr ? 0U : 1U};
        if (conversation.messages + conversation.exchanges != 0 &&
            context.view_of(recorded) == view)
            findings.dialogues.emplace_back(conversation);
    }
    std::ranges::sort(findings.dialogues, std::greater{}, &Dialogue::messages);
    return findings;
}

} // namespace

void run_report(const ReportOptions& options)
{
    const Recordings recordings = open_recordings(options.files);
    Landmarks landmarks(recordings);
    Conversations conversations(recordings, landmarks);
    require_traffic(recordings, conversations);
    Clocks clocks(recordings, conversations, landmarks);

    if (options.csv)
        fmt::print("{}", csv_heading());
    catch_stop_signals();
    Collector collector(conversations.all, options.csv);
    JoinContext context{recordings, conversations.all, clocks, collector};
    join(context, conversations);

    // Beside a CSV, the summary still says what is missing from it.
    const Findings findings = gather(context, collector);
    fmt::print(options.csv ? stderr : stdout, "{}",
               options.json ? findings_json(findings) : findings_text(findings));
    if (stop_requested())
        throw Error(EINTR, "interrupted: these results cover only the start of the recordings");
    if (findings.breakdown.messages() + findings.breakdown.round_trips.count == 0)
        throw Error(ENODATA,
                    "no message was followed from its send to its receive; the counts say why");
}

} // namespace wirelat
