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

std::string end_cells(const Endpoint& endpoint, const Flow* flow)
{
    return fmt::format("{},{},{}", to_text(endpoint.address), endpoint.port,
                       flow == nullptr ? "" : csv_text(flow->process));
}

/// Empty cells for an end that was not recorded.
std::string stage_cells(const Message* message, size_t count)
{
    return message == nullptr
               ? std::string(count - 1, ',')
               : fmt::format("{}", fmt::join(std::span(message->stages).first(count), ","));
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

CsvPrinter::CsvPrinter(const JoinContext& context, CsvRows rows) : context_(context), rows_(rows)
{
    fmt::print("{}\n", rows == CsvRows::exchanges ? exchange_heading() : message_heading());
}

void CsvPrinter::add(const Exchange& exchange, const Trip& trip)
{
    if (rows_ != CsvRows::exchanges)
        return;
    const Dialogue dialogue(context_.conversations[exchange.conversation]);
    fmt::print(
        "{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n", exchange.began,
        view_names[static_cast<size_t>(exchange.view)], dialogue.is_tcp ? "tcp" : "udp",
        to_text(dialogue.client.address), dialogue.client.port, to_text(dialogue.server.address),
        dialogue.server.port, exchange.request_bytes, exchange.reply_bytes, exchange.weight,
        trip.total, fmt::join(exchange.times.in_segments(), ","),
        fmt::join(exchange.times.in_stage, ","), quality_of(exchange.client, &Turn::request),
        quality_of(exchange.server, &Turn::request), quality_of(exchange.server, &Turn::reply),
        quality_of(exchange.client, &Turn::reply));
}

void CsvPrinter::add(const Transit& transit, const Trip& trip)
{
    if (rows_ != CsvRows::messages)
        return;
    const Dialogue dialogue(context_.conversations[transit.conversation]);
    const std::array ends{end_cells(dialogue.client, dialogue.client_flow),
                          end_cells(dialogue.server, dialogue.server_flow)};
    const size_t direction = transit.from_client ? 0 : 1;
    fmt::print("{},{},{},{},{},{},{},{},{},{},{},{}\n", trip.unix_time(context_.recordings),
               direction_names[direction], dialogue.is_tcp ? "tcp" : "udp", ends[direction],
               ends[1 - direction], trip.request_bytes + trip.reply_bytes, transit.weight,
               transit.fabric ? fmt::format("{},{},{}", trip.total, transit.fabric->value,
                                            transit.fabric->error)
                              : ",,",
               stage_cells(transit.sent, send_stages.size()),
               stage_cells(transit.received, receive_stages.size()), quality_of(transit.sent),
               quality_of(transit.received));
}

} // namespace wirelat
