// SPDX-License-Identifier: MIT
#include "trace/report/csv.hpp"

#include "user/system/text.hpp"

#include <fmt/format.h>

namespace wirelat {
namespace {

const char* quality_of(const Message* message)
{
    return message == nullptr ? "" : quality_names[message->nic.value_or(NicStamp{}).quality];
}

const char* quality_of(const Turn* turn, Message Turn::* message)
{
    return quality_of(turn == nullptr ? nullptr : &(turn->*message));
}

std::string exchange_heading()
{
    std::string line = "unix_time_ns,view,protocol,client_address,client_port,server_address,"
                       "server_port,request_bytes,reply_bytes,weight,total_ns";
    for (const char* segment : segment_names)
        line += fmt::format(",{}_ns", segment);
    for (size_t stage = 0; stage < stages.size(); stage++)
        line += fmt::format(",stage_{}_ns", stage_key(stage));
    return line + ",request_doorbell,request_interrupt,reply_doorbell,reply_interrupt";
}

std::string message_heading()
{
    std::string line = "unix_time_ns,direction,protocol,sender_address,sender_port,sender_process,"
                       "receiver_address,receiver_port,receiver_process,bytes,weight,total_ns,"
                       "fabric_ns,error_ns";
    for (const Reason& stage : send_stages)
        line += fmt::format(",stage_{}_ns", stage.name);
    for (const Reason& stage : receive_stages)
        line += fmt::format(",stage_{}_ns", stage.name);
    return line + ",doorbell,interrupt";
}

std::string end_cells(const Endpoint& endpoint, const Flow* flow, CsvRows rows)
{
    std::string place = fmt::format("{},{}", to_text(endpoint.address), endpoint.port);
    if (rows == CsvRows::exchanges)
        return place;
    return place + ',' + (flow == nullptr ? "" : csv_text(flow->process));
}

/// There are millions of rows, and a format string would be parsed anew for each.
class CsvRow {
public:
    template <typename... Cells>
    void add(const Cells&... cells)
    {
        ((append(cells), text_.push_back(',')), ...);
    }

    void print()
    {
        text_[text_.size() - 1] = '\n';
        check(std::fwrite(text_.data(), text_.size(), 1, stdout) == 1 ? 0 : -1,
              "write the results");
    }

private:
    void append(std::string_view cell) { text_.append(cell); }

    void append(std::integral auto number)
    {
        const fmt::format_int digits(number);
        append(std::string_view(digits.data(), digits.size()));
    }

    fmt::memory_buffer text_;
};

/// Empty cells for an end that was not recorded.
void add_stages(CsvRow& row, const Message* message, size_t count)
{
    for (size_t stage = 0; stage < count; stage++) {
        if (message != nullptr)
            row.add(message->stages[stage]);
        else
            row.add("");
    }
}

} // namespace

std::string csv_text(std::string_view name)
{
    // A spreadsheet that splits at semicolons may start a cell after one, quoted or not.
    std::string cell = "\"";
    bool may_start_cell = true;
    for (const char letter : printable(name)) {
        if (may_start_cell && std::string_view("=+-@").find(letter) != std::string_view::npos)
            cell += '\'';
        cell.append(letter == '"' ? 2 : 1, letter);
        may_start_cell = letter == ';' || (may_start_cell && (letter == ' ' || letter == '"'));
    }
    return cell + '"';
}

CsvPrinter::CsvPrinter(const JoinContext& context, CsvRows rows)
    : context_(context), rows_(rows), ends_(context.conversations.size())
{
    fmt::print("{}\n", rows == CsvRows::exchanges ? exchange_heading() : message_heading());
}

const std::array<std::string, 2>& CsvPrinter::ends_of(size_t conversation)
{
    std::array<std::string, 2>& ends = ends_[conversation];
    if (ends[0].empty()) {
        const Dialogue dialogue(context_.conversations[conversation]);
        ends = {end_cells(dialogue.client, dialogue.client_flow, rows_),
                end_cells(dialogue.server, dialogue.server_flow, rows_)};
    }
    return ends;
}

const char* CsvPrinter::protocol_of(size_t conversation) const
{
    return context_.conversations[conversation].is_tcp ? "tcp" : "udp";
}

void CsvPrinter::add(const Exchange& exchange, const Trip& trip)
{
    if (rows_ != CsvRows::exchanges)
        return;
    const auto& [client, server] = ends_of(exchange.conversation);
    CsvRow row;
    row.add(exchange.began, view_names[static_cast<size_t>(exchange.view)],
            protocol_of(exchange.conversation), client, server, exchange.request_bytes,
            exchange.reply_bytes, exchange.weight, trip.total);
    for (const Nanos time : exchange.times.in_segments())
        row.add(time);
    for (const Nanos time : exchange.times.in_stage)
        row.add(time);
    row.add(quality_of(exchange.client, &Turn::request),
            quality_of(exchange.server, &Turn::request), quality_of(exchange.server, &Turn::reply),
            quality_of(exchange.client, &Turn::reply));
    row.print();
}

void CsvPrinter::add(const Transit& transit, const Trip& trip)
{
    if (rows_ != CsvRows::messages)
        return;
    const auto& ends = ends_of(transit.conversation);
    const size_t direction = transit.from_client ? 0 : 1;
    CsvRow row;
    row.add(trip.unix_time(context_.recordings), direction_names[direction],
            protocol_of(transit.conversation), ends[direction], ends[1 - direction],
            trip.request_bytes + trip.reply_bytes, transit.weight);
    if (transit.fabric)
        row.add(trip.total, transit.fabric->value, transit.fabric->error);
    else
        row.add("", "", "");
    add_stages(row, transit.sent, send_stages.size());
    add_stages(row, transit.received, receive_stages.size());
    row.add(quality_of(transit.sent), quality_of(transit.received));
    row.print();
}

} // namespace wirelat
