// SPDX-License-Identifier: MIT
#include "trace/verdict/dialogue.hpp"

#include "user/system/text.hpp"

namespace wirelat {
namespace {

std::string describe(const Endpoint& endpoint, const Flow* flow)
{
    const std::string place = to_text(endpoint.address, endpoint.port);
    return flow == nullptr || flow->process.empty() ? place
                                                    : printable(flow->process) + " " + place;
}

} // namespace

Dialogue::Dialogue(const Conversation& conversation)
    : client_flow(conversation.ends[conversation.client.value_or(0)].flow),
      server_flow(conversation.ends[1 - conversation.client.value_or(0)].flow),
      client(client_flow != nullptr ? client_flow->local : server_flow->remote),
      server(server_flow != nullptr ? server_flow->local : client_flow->remote),
      is_tcp(conversation.is_tcp), exchanges(conversation.exchanges),
      messages(conversation.messages), vanished(conversation.vanished)
{
}

std::string Dialogue::text() const
{
    const auto is_af_xdp = [](const Flow* flow) { return flow != nullptr && flow->af_xdp; };
    const char* udp = is_af_xdp(client_flow) || is_af_xdp(server_flow) ? "AF_XDP" : "UDP";
    return fmt::format("{} -> {} ({})", describe(client, client_flow),
                       describe(server, server_flow), is_tcp ? "TCP" : udp);
}

} // namespace wirelat
