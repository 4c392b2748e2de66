// SPDX-License-Identifier: MIT
// One row an exchange. It holds numbers and addresses only, so nothing needs quoting.
#include "trace/report/findings.hpp"

#include <fmt/format.h>

namespace wirelat {

std::string csv_heading()
{
    std::string line = "unix_time_ns,client_address,client_port,server_address,server_port,"
                       "request_bytes,reply_bytes,total_ns";
    for (const char* segment : segment_names)
        line += fmt::format(",{}_ns", segment);
    for (const Leg& leg : legs)
        line += fmt::format(",leg_{}_ns", leg.name);
    return line + ",request_doorbell,request_interrupt,reply_doorbell,reply_interrupt\n";
}

std::string csv_row(const Exchange& exchange, const Dialogue& dialogue)
{
    const Endpoint& client = dialogue.client->local;
    const Endpoint& server = dialogue.server->local;
    return fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n", exchange.began,
                       to_text(client.address), client.port, to_text(server.address), server.port,
                       exchange.request_length, exchange.reply_length, exchange.total,
                       exchange.time_in(Segment::app), exchange.time_in(Segment::kernel),
                       exchange.time_in(Segment::fabric), fmt::join(exchange.times, ","),
                       quality_names[exchange.doorbells[0].quality],
                       quality_names[exchange.interrupts[0].quality],
                       quality_names[exchange.doorbells[1].quality],
                       quality_names[exchange.interrupts[1].quality]);
}

} // namespace wirelat
