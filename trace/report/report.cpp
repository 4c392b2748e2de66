// SPDX-License-Identifier: MIT
#include "trace/report/report.hpp"

#include "trace/report/findings.hpp"
#include "user/system/process.hpp"

#include <algorithm>

namespace wirelat {
namespace {

Recordings open_recordings(const std::vector<std::string>& files)
{
    Recordings recordings;
    for (const std::string& file : files) {
        const RecordingReader& added = recordings.emplace_back(file);
        for (const RecordingReader& earlier : recordings)
            if (&earlier != &added && earlier.session().boot_id == added.session().boot_id &&
                earlier.session().started == added.session().started)
                throw Error(EINVAL, "{} and {} are the same recording; give one from each host",
                            earlier.label(), added.label());
    }
    return recordings;
}

void require_both_ends(const Recordings& recordings, const Conversations& conversations)
{
    if (std::ranges::any_of(conversations.all, &Conversation::has_both_ends))
        return;
    for (const RecordingReader& recording : recordings)
        if (recording.flows().empty())
            throw Error(ENODATA,
                        "{}: it holds no messages; record while there is UDP traffic, and check "
                        "the filters",
                        recording.label());
    throw Error(ENODATA,
                "no flow was recorded at both ends; record on the client and on the server "
                "at the same time, with no NAT between them, and give both files");
}

Dialogue dialogue_of(const Conversation& conversation)
{
    const size_t client = conversation.client.value_or(0);
    return {conversation.ends[client].flow, conversation.ends[1 - client].flow,
            conversation.exchanges};
}

} // namespace

void run_report(const ReportOptions& options)
{
    const Recordings recordings = open_recordings(options.files);
    Conversations conversations(recordings);
    require_both_ends(recordings, conversations);

    if (options.csv)
        fmt::print("{}", csv_heading());
    catch_stop_signals();
    Findings findings{.recordings = recordings};
    findings.join = join(recordings, conversations, [&](const Exchange& exchange) {
        findings.breakdown.add(exchange);
        if (options.csv)
            fmt::print("{}",
                       csv_row(exchange, dialogue_of(conversations.all[exchange.conversation])));
    });

    for (const Conversation& conversation : conversations.all)
        if (conversation.exchanges != 0)
            findings.dialogues.push_back(dialogue_of(conversation));
    std::ranges::sort(findings.dialogues, std::greater{}, &Dialogue::exchanges);

    // Beside a CSV, the summary still says what is missing from it.
    fmt::print(options.csv ? stderr : stdout, "{}",
               options.json ? findings_json(findings) : findings_text(findings));
    if (stop_requested())
        throw Error(EINTR, "interrupted: these results cover only the start of the recordings");
    if (findings.breakdown.total.count() == 0)
        throw Error(ENODATA, "no request could be paired with its reply; the breakdown needs "
                             "traffic with one request in flight on each flow");
}

} // namespace wirelat
