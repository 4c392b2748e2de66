// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/results/tables.hpp"

#include "user/measure/columns.hpp"

namespace wirelat {
namespace {

std::string signed_count(int64_t count)
{
    return (count < 0 ? "-" : "") + format_count(std::abs(count));
}

double in_seconds(Nanos time)
{
    return static_cast<double>(time) / second;
}

std::string line_share(double bits, double line_bits)
{
    return line_bits > 0 ? format_percent(bits / line_bits) : "-";
}

} // namespace

std::string size_text(const sockperf::Sizes& sizes)
{
    return sizes.is_mixed() ? fmt::format("{}-{}", sizes.least, sizes.most)
                            : std::to_string(sizes.least);
}

Table point_table(const LatencyResult& result)
{
    Table table{
        .headings = {"bytes", "rate", "sent", "lost", "min", "p50", "p90", "p99", "p99.9", "max"},
        .text_columns = 0};
    for (const LatencyPoint& point : result.points) {
        Row& row = table.rows.emplace_back(
            Row{size_text(point.sizes),
                point.load.is_paced() ? format_rate(point.load.per_second, "/s") : "one by one",
                format_count(point.counts.sent), format_count(point.counts.lost())});
        for (const double fraction : {0.0, 0.5, 0.9, 0.99, 0.999, 1.0})
            row.push_back(
                point.times.count() == 0 ? "-" : format_duration(point.times.quantile(fraction)));
    }
    return table;
}

Table trial_table(const SearchResult& result)
{
    Table table{.headings = {"asked", "sent", "received", "lost"}, .text_columns = 0};
    for (const Trial& trial : result.trials)
        table.rows.push_back({trial.rate > 0 ? format_rate(trial.rate, "pps") : "flat out",
                              format_rate(trial.per_second(trial.sent), "pps"),
                              format_rate(trial.per_second(trial.received), "pps"),
                              format_count(trial.sent - trial.received)});
    return table;
}

Table ranking_table(const SweepResult& result)
{
    Table table{.headings = {"", "settings", result.goal, "95% interval", "rounds"},
                .text_columns = 2};
    for (const Candidate& candidate : result.ranking) {
        const Estimate& figure = candidate.figure;
        const std::string place =
            candidate.is_finalist ? std::to_string(table.rows.size() + 1) : "";
        table.rows.push_back({candidate.is_as_good ? "1=" : place,
                              candidate.flags.empty() ? "(none)" : candidate.flags,
                              result.format(figure.value),
                              result.format(figure.low()) + " to " + result.format(figure.high()),
                              fmt::format("{:.0f}", figure.freedom + 1)});
    }
    return table;
}

Row interval_headings(bool receives)
{
    Row row{"seconds", "packets", "payload", "on the wire", "of line"};
    if (receives)
        row.insert(row.end(), {"lost", "reordered"});
    row.insert(row.end(), {receives ? "NIC/ring/sock" : "NIC drops", "CPU", "IRQ/s"});
    return row;
}

Row interval_row(const Interval& interval, bool receives, double line_bits)
{
    const double wire_bits = interval.per_second(8 * interval.wire_bytes);
    const auto interrupts = interval.interrupts_per_second();
    Row row{fmt::format("{:.2f}-{:.2f}", in_seconds(interval.start),
                        in_seconds(interval.start + interval.length)),
            format_rate(interval.per_second(interval.messages), "pps"),
            format_rate(interval.per_second(8 * interval.payload_bytes), "bit/s"),
            format_rate(wire_bits, "bit/s"), line_share(wire_bits, line_bits)};
    if (receives)
        row.insert(row.end(), {signed_count(interval.lost), format_count(interval.reordered),
                               fmt::format("{}/{}/{}", interval.nic_drops, interval.ring_drops,
                                           interval.socket_drops)});
    else
        row.push_back(format_count(interval.nic_drops));
    row.push_back(fmt::format("{:.0f}%", 100 * interval.cpus(interval.cpu_time)));
    row.push_back(interrupts ? format_count(std::llround(*interrupts)) : "-");
    return row;
}

std::vector<std::string> summary_of(const LatencyPoint& point)
{
    const PingCounts& counts = point.counts;
    std::vector lines{
        fmt::format("{} sent, {} received, {} lost, {} duplicate, {} reordered, {} corrupt",
                    format_count(counts.sent), format_count(counts.received),
                    format_count(counts.lost()), format_count(counts.duplicate),
                    format_count(counts.reordered), format_count(counts.corrupt))};
    if (point.load.is_paced())
        lines.push_back(fmt::format("Each is timed from when it was due, at {}.",
                                    format_rate(point.load.per_second, "/s")));
    if (point.held_back != 0)
        lines.push_back(
            fmt::format("{} waited here for the peer to catch up, and that time counts.",
                        format_count(point.held_back)));
    if (point.unsent != 0)
        lines.push_back(
            fmt::format("The rate was not sustained: about {} more were due, and never left.",
                        format_count(point.unsent)));
    return lines;
}

std::vector<std::string> summary_of(const StreamResult& result)
{
    const Interval& total = result.total;
    const std::string flows =
        fmt::format("{} flow{}", format_count(result.flows), result.flows == 1 ? "" : "s");
    std::vector<std::string> lines;
    if (result.receives) {
        const uint64_t received = total.messages - total.duplicate;
        const double expected = std::max(static_cast<double>(received + total.lost), 1.0);
        lines.push_back(
            fmt::format("{} received in {}, {} lost ({}), {} duplicate, {} reordered, {} corrupt",
                        format_count(received), flows, signed_count(total.lost),
                        format_percent(static_cast<double>(total.lost) / expected),
                        format_count(total.duplicate), format_count(total.reordered),
                        format_count(result.facts.engine.bad_checksums)));
        if (total.lost != 0)
            lines.push_back(fmt::format(
                "Dropped here: {} at the NIC, {} at the ring, {} at the socket. Elsewhere: "
                "{}.",
                format_count(total.nic_drops), format_count(total.ring_drops),
                format_count(total.socket_drops), signed_count(total.lost_elsewhere())));
        if (total.unsequenced != 0)
            lines.push_back(fmt::format("{} had no sequence number to show loss by.",
                                        format_count(total.unsequenced)));
    } else {
        lines.push_back(fmt::format("{} sent in {}, {} dropped at this NIC",
                                    format_count(total.messages), flows,
                                    format_count(total.nic_drops)));
        constexpr double tolerance = 0.99;
        if (total.per_second(total.messages) < tolerance * result.rate)
            lines.push_back(
                fmt::format("The rate of {} was not sustained.", format_rate(result.rate, "pps")));
        if (result.facts.engine.refused)
            lines.emplace_back("The peer has said that nobody listens on that port.");
    }
    if (const auto busy = total.host_cpus())
        lines.push_back(fmt::format("The whole host kept {:.2f} CPUs busy.", *busy));
    return lines;
}

std::vector<std::string> summary_of(const SearchResult& result)
{
    if (result.interrupted)
        return {"The search was interrupted."};
    if (result.best == 0)
        return {"Every rate that was tried lost messages."};
    const double bits = 8 * result.best * result.wire_bytes;
    std::vector lines{
        fmt::format("Highest rate with no loss: {}, {} on the wire{}",
                    format_rate(result.best, "pps"), format_rate(bits, "bit/s"),
                    result.line_bits > 0
                        ? fmt::format(", {} of the line", format_percent(bits / result.line_bits))
                        : "")};
    if (result.sender_limited)
        lines.emplace_back("The sender can go no faster.");
    return lines;
}

std::string table_text(const Table& table)
{
    std::vector<Row> rows{table.headings};
    rows.insert(rows.end(), table.rows.begin(), table.rows.end());
    std::vector<size_t> widths(table.headings.size());
    for (const Row& row : rows)
        for (size_t column = 0; column < row.size(); column++)
            widths[column] = std::max(widths[column], display_width(row[column]));

    std::string text;
    for (const Row& row : rows) {
        for (size_t column = 0; column < row.size(); column++) {
            const std::string gap(widths[column] - display_width(row[column]), ' ');
            text += column == 0 ? "" : "  ";
            text += column < table.text_columns ? row[column] + gap : gap + row[column];
        }
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

std::string interval_line(const Row& row)
{
    const std::vector<int> widths = row.size() == interval_headings(true).size()
                                        ? std::vector{11, 10, 12, 12, 8, 9, 9, 14, 5, 7}
                                        : std::vector{11, 10, 12, 12, 8, 10, 5, 7};
    std::string line;
    for (size_t column = 0; column < row.size(); column++)
        line += fmt::format("{:>{}} ", row[column], widths[column]);
    line.back() = '\n';
    return line;
}

} // namespace wirelat
