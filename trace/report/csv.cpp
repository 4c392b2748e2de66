// SPDX-License-Identifier: MIT
// One row an exchange. It holds numbers, addresses and our own words only, so nothing needs
// quoting.
#include "trace/report/findings.hpp"

#include <fmt/format.h>

namespace wirelat {
namespace {

const char* quality_of(const Turn* turn, Message Turn::* message)
{
    return turn == nullptr ? "" : quality_names[(turn->*message).nic.value_or(NicStamp{}).quality];
}

} // namespace

std::string csv_heading()
{
    std::string line = "unix_time_ns,view,protocol,client_address,client_port,server_address,"
                       "server_port,request_bytes,reply_bytes,weight,total_ns";
    for (const char* segment : segment_names)
        line += fmt::format(",{}_ns", segment);
    for (const Stage& stage : stages)
        line += fmt::format(",stage_{}{}_ns", stage.host, stage.what.name);
    return line + ",request_doorbell,request_interrupt,reply_doorbell,reply_interrupt\n";
}

std::string csv_row(const Exchange& exchange, const Dialogue& dialogue)
{
    return fmt::format(
        "{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n", exchange.began,
        view_names[static_cast<size_t>(exchange.view)], dialogue.is_tcp ? "tcp" : "udp",
        to_text(dialogue.client.address), dialogue.client.port, to_text(dialogue.server.address),
        dialogue.server.port, exchange.request_bytes, exchange.reply_bytes, exchange.weight,
        exchange.times.total(), fmt::join(exchange.times.in_segments(), ","),
        fmt::join(exchange.times.in_stage, ","), quality_of(exchange.client, &Turn::request),
        quality_of(exchange.server, &Turn::request), quality_of(exchange.server, &Turn::reply),
        quality_of(exchange.client, &Turn::reply));
}

} // namespace wirelat
