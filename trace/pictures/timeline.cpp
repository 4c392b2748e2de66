// SPDX-License-Identifier: MIT
// Each process is a group of lanes, on which a trip is a slice with its stages beneath it. An arrow
// leads from each send's last stage to its receive's first.
//
// The server's stamps stay on its clock. The client's are moved by the offset at that moment.
#include "trace/pictures/pictures.hpp"
#include "user/system/text.hpp"

#include <fmt/format.h>

#include <set>

namespace wirelat {
namespace {

std::string json_string(std::string_view text)
{
    std::string quoted = "\"";
    for (const char letter : printable(text)) {
        if (letter == '"' || letter == '\\')
            quoted += '\\';
        quoted += letter;
    }
    return quoted + '"';
}

struct Span {
    Nanos from;
    Nanos to;
};

struct PlacedTrip {
    const Trip* trip;
    bool is_slow;
    std::array<std::optional<Span>, steps.size()> spans;

    /// From the first stamp to the last, on one host or on both.
    [[nodiscard]] std::optional<Span> whole(std::optional<Role> role = {}) const
    {
        std::optional<Span> all;
        for (size_t step = 0; step < steps.size(); step++)
            if (const auto& span = spans[step];
                span && role.value_or(steps[step].role) == steps[step].role)
                all = {std::min(all.value_or(*span).from, span->from),
                       std::max(all.value_or(*span).to, span->to)};
        return all;
    }
};

std::span<const Nanos> times_in(const Trip& trip, const Step& step)
{
    return std::span(trip.times.in_stage).subspan(step.first_stage, step.stage_count());
}

/// What to add to the client's stamps to put them on the server's clock.
Nanos client_offset(const PlacedTrip& placed, const Passage& client, const Passage& server,
                    Clocks& clocks)
{
    const auto known = clocks.offset(client.recording, server.recording, client.call);
    Nanos offset =
        known ? known->value : clocks.shift(client.recording) - clocks.shift(server.recording);

    // Within the clocks' error, a message could seem to come before it left.
    const auto& [request_sent, request_read, reply_sent, reply_read] = placed.spans;
    if (reply_sent && reply_read)
        offset = std::max(offset, reply_sent->to - reply_read->from);
    if (request_sent && request_read)
        offset = std::min(offset, request_read->from - request_sent->to);
    return offset;
}

PlacedTrip place(const Trip& trip, bool is_slow, Clocks& clocks)
{
    PlacedTrip placed{&trip, is_slow};
    std::array<std::optional<Passage>, role_names.size()> hosts;
    for (size_t step = 0; step < steps.size(); step++) {
        if (const auto& passage = trip.passages[step]) {
            const auto times = times_in(trip, steps[step]);
            const Nanos length = std::reduce(times.begin(), times.end());
            const Nanos from = passage->call - (steps[step].sends ? 0 : length);
            placed.spans[step] = {from, from + length};
            hosts[static_cast<size_t>(steps[step].role)] = passage;
        }
    }

    const auto& [client, server] = hosts;
    const Nanos shift = clocks.shift(server.value_or(client.value_or(Passage{})).recording);
    const Nanos offset = client && server ? client_offset(placed, *client, *server, clocks) : 0;
    for (size_t step = 0; step < steps.size(); step++) {
        const Nanos by = shift + (steps[step].role == Role::client ? offset : 0);
        if (auto& span = placed.spans[step])
            span = {span->from + by, span->to + by};
    }
    return placed;
}

class Timeline {
public:
    Timeline(const Evidence& evidence, Nanos start) : evidence_(evidence), start_(start) {}

    /// In order of time.
    void add(const PlacedTrip& placed)
    {
        trips_++;
        for (const Role role : {Role::client, Role::server})
            if (const auto whole = placed.whole(role); whole && whole->to > whole->from)
                add_visit(placed, role, *whole);
    }

    [[nodiscard]] const std::vector<std::string>& events() const { return events_; }

private:
    struct Process {
        size_t id;
        std::vector<Nanos> lanes; ///< when each is free
    };

    void add_event(char phase, Nanos time, std::string_view name, std::string_view rest = {})
    {
        // Microseconds, written exactly.
        const Nanos since = time - start_;
        events_.push_back(fmt::format(
            R"({{"ph":"{}","cat":"wirelat","pid":{},"tid":{},"ts":{}.{:03},"name":"{}"{}}})", phase,
            process_id_, lane_id_, since / microsecond, since % microsecond, name, rest));
    }

    void add_name(std::string_view what, std::string_view name)
    {
        add_event('M', start_, what, fmt::format(R"(,"args":{{"name":{}}})", json_string(name)));
    }

    /// Slices on one lane may nest but not overlap.
    void choose_lane(const Trip& trip, Role role, Span whole)
    {
        const auto& [one, other] = role == Role::client
                                       ? std::tie(trip.passages[0], trip.passages[3])
                                       : std::tie(trip.passages[1], trip.passages[2]);
        const uint32_t recording = one.value_or(other.value_or(Passage{})).recording;
        const Dialogue dialogue(evidence_.conversations[trip.conversation]);
        const Flow& flow = *dialogue.flow_at(role);
        const Session& session = evidence_.recordings[recording].session();

        const auto [entry, is_new] = processes_.try_emplace(
            {role, session.boot_id, session.run, flow.pid}, Process{processes_.size() + 1});
        auto& [id, lanes] = entry->second;
        const auto lane = static_cast<size_t>(
            std::ranges::find_if(lanes, [&](Nanos free) { return free < whole.from; }) -
            lanes.begin());
        constexpr size_t ids_a_process = 2 * (Album::first_kept + Profile::slowest_kept);
        process_id_ = id;
        lane_id_ = id * ids_a_process + lane;

        if (is_new)
            add_name("process_name",
                     fmt::format("{} {} ({}) on {}", role_names[static_cast<size_t>(role)],
                                 flow.process, flow.pid, session.host));
        if (lane == lanes.size()) {
            lanes.emplace_back();
            add_name("thread_name", fmt::format("lane {}", lane + 1));
        }
        lanes[lane] = whole.to;
    }

    void add_visit(const PlacedTrip& placed, Role role, Span whole)
    {
        const Trip& trip = *placed.trip;
        choose_lane(trip, role, whole);
        const Dialogue dialogue(evidence_.conversations[trip.conversation]);
        const bool is_exchange = trip.passages[role == Role::client ? 0 : 1] &&
                                 trip.passages[role == Role::client ? 3 : 2];
        const std::string name = fmt::format("{}{}", placed.is_slow ? "slow " : "",
                                             is_exchange ? "exchange" : "message");
        add_event('B', whole.from, name,
                  fmt::format(R"(,"args":{{"flow":{},"total_ns":{},"fabric_ns":{},"bytes":{}}})",
                              json_string(dialogue.text()), trip.total,
                              trip.has_fabric ? std::to_string(trip.times.in_stage[fabric_stage])
                                              : "null",
                              uint64_t{trip.request_bytes} + trip.reply_bytes));
        for (size_t step = 0; step < steps.size(); step++)
            if (const auto& span = placed.spans[step]; span && steps[step].role == role)
                add_passage(placed, step, *span);
        add_event('E', whole.to, name);
    }

    void add_slice(Span span, std::string_view name)
    {
        if (span.to > span.from) {
            add_event('B', span.from, name);
            add_event('E', span.to, name);
        }
    }

    void add_passage(const PlacedTrip& placed, size_t step, Span span)
    {
        const Step& shape = steps[step];
        const bool has_arrow = placed.spans[step ^ 1].has_value();
        bool is_first = true;
        Nanos time = span.from;
        for (size_t stage = shape.first_stage; stage < shape.first_stage + shape.stage_count();
             stage++) {
            const Nanos end = time + placed.trip->times.in_stage[stage];
            if (end == time)
                continue;
            add_event('B', time, stages[stage].what.meaning);
            // An arrow hangs on the slice around its time, so it keeps clear of the slice's edges.
            if (has_arrow && (shape.sends ? end == span.to : is_first))
                add_event(shape.sends ? 's' : 'f', std::midpoint(time, end), "message",
                          fmt::format(R"(,"id":{},"bp":"e")", 2 * trips_ + step / 2));
            add_event('E', end, stages[stage].what.meaning);
            time = end;
            is_first = false;
        }
        if (step == 1)
            add_slice({time, time + placed.trip->times.in_stage[app_stage]}, "app");
    }

    const Evidence& evidence_;
    Nanos start_;
    std::map<std::tuple<Role, std::string, Nanos, uint32_t>, Process> processes_;
    std::vector<std::string> events_;
    size_t trips_ = 0;
    size_t process_id_ = 0;
    size_t lane_id_ = 0;
};

/// The first trips and the slowest, each once.
void choose_trips(std::vector<PlacedTrip>& chosen, const Profile& profile,
                  const Album::Sheet& sheet, Clocks& clocks)
{
    const Nanos slow = profile.total.quantile(0.99);
    std::multiset<std::tuple<size_t, Nanos, Nanos>> first;
    for (const Trip& trip : sheet.first) {
        first.emplace(trip.conversation, trip.began, trip.total);
        chosen.push_back(place(trip, trip.total > slow, clocks));
    }
    for (const Trip* trip : profile.slowest())
        if (!first.extract({trip->conversation, trip->began, trip->total}))
            chosen.push_back(place(*trip, trip->total > slow, clocks));
}

} // namespace

std::string findings_timeline(const Findings& findings, const Album& album, Clocks& clocks)
{
    std::vector<Subject> subjects{findings.subject};
    if (const auto direction = findings.subject.direction)
        subjects.push_back({findings.subject.view, 1 - *direction});

    std::vector<PlacedTrip> trips;
    uint64_t all = 0;
    for (const Subject& subject : subjects) {
        const Profile& profile = subject.profile_in(findings.breakdown);
        choose_trips(trips, profile, album.of(subject), clocks);
        all += profile.count;
    }
    const auto start_of = [](const PlacedTrip& trip) { return trip.whole().value_or(Span{}).from; };
    std::ranges::sort(trips, {}, start_of);

    Timeline timeline(findings.evidence, trips.empty() ? 0 : start_of(trips[0]));
    for (const PlacedTrip& trip : trips)
        timeline.add(trip);
    return fmt::format(R"({{"displayTimeUnit":"ns","otherData":{{"shown":{},"of":{}}},)"
                       "\"traceEvents\":[\n{}\n]}}\n",
                       trips.size(), all, fmt::join(timeline.events(), ",\n"));
}

} // namespace wirelat
