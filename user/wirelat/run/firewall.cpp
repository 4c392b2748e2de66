// SPDX-License-Identifier: MIT
#include "user/wirelat/run/firewall.hpp"

#include "user/system/files.hpp"
#include "user/system/text.hpp"

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/xfrm.h>
#include <net/if.h>

namespace wirelat {
namespace {

/// A chain that the kernel enters by itself.
struct BaseChain {
    std::string name;
    uint8_t family;

    /// Where in a UDP header the socket's own port is, if a rule there can concern no other.
    /// Elsewhere a rule for one port may send its packets on to another.
    std::optional<uint32_t> own_port_offset;
};

using ChainKey = std::tuple<uint8_t, std::string, std::string>;

uint32_t number(const Attributes& attributes, uint16_t type)
{
    return ntohl(attributes.value<uint32_t>(type));
}

/// False if the answer is not whole. A kernel without the protocol or subsystem has nothing.
template <typename Header>
bool dump(int protocol, uint16_t type, const NetlinkRequest::Reader& read)
{
    try {
        const int refusal = NetlinkRequest(type, NLM_F_DUMP, Header{}, protocol).send(read);
        return refusal == 0 || refusal == EINVAL || refusal == EOPNOTSUPP;
    } catch (const Error& error) {
        return error.code() == EPROTONOSUPPORT;
    }
}

bool dump_nftables(uint16_t command, const std::function<void(uint8_t, const Attributes&)>& read)
{
    return dump<nfgenmsg>(NETLINK_NETFILTER, NFNL_SUBSYS_NFTABLES << 8 | command,
                          [&](const void* header, const Attributes& attributes) {
                              read(static_cast<const nfgenmsg*>(header)->nfgen_family, attributes);
                          });
}

/// Follows a rule's tests up to its first action, to see which of our datagrams can get there.
class RuleReader {
public:
    RuleReader(const BaseChain& chain, const Interface& interface)
        : chain_(chain), interface_(interface)
    {
    }

    bool applies(const Attributes& rule)
    {
        for (const Attributes& expression : rule.list(NFTA_RULE_EXPRESSIONS)) {
            const std::string name = expression.text(NFTA_EXPR_NAME);
            const Attributes data = expression.nested(NFTA_EXPR_DATA);
            const Field compared = std::exchange(loaded_, Field::other);
            if (name == "cmp") {
                if (number(data, NFTA_CMP_OP) == NFT_CMP_EQ &&
                    !may_equal(compared, data.nested(NFTA_CMP_DATA)))
                    return false;
            } else if (name == "meta" && number(data, NFTA_META_DREG) != 0) {
                load_meta(number(data, NFTA_META_KEY));
            } else if (name == "payload" && number(data, NFTA_PAYLOAD_DREG) != 0) {
                load_payload(data);
            } else if (name != "bitwise" && name != "lookup" && name != "range" &&
                       (name != "ct" || number(data, NFTA_CT_DREG) == 0)) {
                break;
            }
        }
        return true;
    }

    /// The only port that it applies to, if there is one.
    std::optional<uint16_t> port;

private:
    enum class Field : uint8_t { other, protocol, own_port, interface_name, interface_index };

    void load_meta(uint32_t key)
    {
        // On a bridge's or a single device's hooks, the interface may be one that ours lies on.
        const bool is_routed = chain_.family != NFPROTO_NETDEV && chain_.family != NFPROTO_BRIDGE;
        if (key == NFT_META_L4PROTO)
            loaded_ = Field::protocol;
        else if (is_routed && (key == NFT_META_IIFNAME || key == NFT_META_OIFNAME))
            loaded_ = Field::interface_name;
        else if (is_routed && (key == NFT_META_IIF || key == NFT_META_OIF))
            loaded_ = Field::interface_index;
    }

    void load_payload(const Attributes& data)
    {
        const auto is = [&](uint32_t base, std::optional<uint32_t> offset, uint32_t length) {
            return number(data, NFTA_PAYLOAD_BASE) == base &&
                   number(data, NFTA_PAYLOAD_OFFSET) == offset &&
                   number(data, NFTA_PAYLOAD_LEN) == length;
        };
        if (is(NFT_PAYLOAD_TRANSPORT_HEADER, chain_.own_port_offset, sizeof(uint16_t)))
            loaded_ = Field::own_port;
        else if (chain_.family != NFPROTO_IPV6 &&
                 is(NFT_PAYLOAD_NETWORK_HEADER, offsetof(wl_ipv4_header, protocol), 1))
            loaded_ = Field::protocol;
    }

    bool may_equal(Field field, const Attributes& data)
    {
        const auto bytes = data.bytes(NFTA_DATA_VALUE);
        switch (field) {
        case Field::protocol:
            return data.value<uint8_t>(NFTA_DATA_VALUE) == IPPROTO_UDP;
        case Field::own_port:
            if (bytes.size() == sizeof(uint16_t))
                port = ntohs(data.value<uint16_t>(NFTA_DATA_VALUE));
            return true;
        case Field::interface_name: {
            // A name that ends in * is compared without its terminator.
            std::array<uint8_t, IFNAMSIZ> name{};
            std::ranges::copy(interface_.name, name.begin());
            return bytes.size() > name.size() ||
                   std::equal(bytes.begin(), bytes.end(), name.begin());
        }
        case Field::interface_index:
            return data.value<uint32_t>(NFTA_DATA_VALUE) == interface_.index;
        default:
            return true;
        }
    }

    const BaseChain& chain_;
    const Interface& interface_;
    Field loaded_ = Field::other;
};

bool is_on_our_way(uint8_t family, uint32_t hook, const Interface& interface)
{
    if (family == NFPROTO_NETDEV)
        return true;
    if (family == NFPROTO_BRIDGE)
        return interface.kind == "bridge" && hook != NF_INET_FORWARD;
    return family != NFPROTO_ARP && hook != NF_INET_FORWARD;
}

std::optional<uint32_t> own_port_offset(uint8_t family, uint32_t hook, const std::string& type)
{
    if (family == NFPROTO_NETDEV || type != "filter")
        return std::nullopt;
    if (hook == NF_INET_LOCAL_IN)
        return offsetof(wl_udp_header, destination);
    return hook == NF_INET_LOCAL_OUT ? std::optional(offsetof(wl_udp_header, source))
                                     : std::nullopt;
}

} // namespace

Firewall::Firewall(const Interface& interface)
{
    read_nftables(interface);
    read_legacy_tables();
}

void Firewall::read_nftables(const Interface& interface)
{
    std::map<ChainKey, BaseChain> chains;
    const auto read_chain = [&](uint8_t family, const Attributes& chain) {
        const uint32_t hook = number(chain.nested(NFTA_CHAIN_HOOK), NFTA_HOOK_HOOKNUM);
        if (chain.bytes(NFTA_CHAIN_HOOK).empty() || !is_on_our_way(family, hook, interface))
            return;
        const std::string table = chain.text(NFTA_CHAIN_TABLE);
        const std::string name = chain.text(NFTA_CHAIN_NAME);
        const BaseChain& base = chains[{family, table, name}] = {
            fmt::format("chain {} of table {}", printable(name), printable(table)), family,
            own_port_offset(family, hook, chain.text(NFTA_CHAIN_TYPE))};
        if (number(chain, NFTA_CHAIN_POLICY) != NF_ACCEPT)
            add(family, std::nullopt, base.name);
    };
    const auto read_rule = [&](uint8_t family, const Attributes& rule) {
        const auto chain =
            chains.find({family, rule.text(NFTA_RULE_TABLE), rule.text(NFTA_RULE_CHAIN)});
        if (chain == chains.end())
            return;
        if (RuleReader reader(chain->second, interface); reader.applies(rule))
            add(family, reader.port, chain->second.name);
    };

    if (!dump_nftables(NFT_MSG_GETCHAIN, read_chain) ||
        (!chains.empty() && !dump_nftables(NFT_MSG_GETRULE, read_rule)))
        add(NFPROTO_INET, std::nullopt, "rules that cannot be read");
}

void Firewall::read_legacy_tables()
{
    for (auto [reach, name] : {std::pair{&ipv4_, "ip"}, {&ipv6_, "ip6"}}) {
        const std::string path = fmt::format("/proc/self/net/{}_tables_names", name);
        const auto tables = read_value(path);
        const bool has_any = tables ? !tables->empty() : access(path.c_str(), F_OK) == 0;
        reach->legacy = has_any ? fmt::format("{}tables-legacy", name) : "";
    }
}

void Firewall::add(uint8_t family, std::optional<uint16_t> port, const std::string& name)
{
    if (family != NFPROTO_IPV6)
        (port ? ipv4_.ports[*port] : ipv4_.all) = name;
    if (family != NFPROTO_IPV4)
        (port ? ipv6_.ports[*port] : ipv6_.all) = name;
}

std::string Firewall::find_rule(uint16_t port, bool ipv4, bool ipv6) const
{
    for (const auto& [reach, is_used] : {std::pair{&ipv4_, ipv4}, {&ipv6_, ipv6}}) {
        if (!is_used)
            continue;
        if (const auto rule = reach->ports.find(port); rule != reach->ports.end())
            return rule->second;
        if (!reach->all.empty() || !reach->legacy.empty())
            return reach->all.empty() ? reach->legacy : reach->all;
    }
    return {};
}

bool has_ipsec_policy()
{
    bool found = false;
    const bool is_whole = dump<xfrm_userpolicy_id>(
        NETLINK_XFRM, XFRM_MSG_GETPOLICY, [&](const void* header, const Attributes&) {
            const auto& policy = *static_cast<const xfrm_userpolicy_info*>(header);
            found = found || (policy.dir < XFRM_POLICY_FWD &&
                              (policy.sel.proto == 0 || policy.sel.proto == IPPROTO_UDP));
        });
    return found || !is_whole;
}

} // namespace wirelat
