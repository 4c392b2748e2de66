// SPDX-License-Identifier: MIT
#include "user/system/netlink.hpp"

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

namespace wirelat {
namespace {

constexpr size_t largest_message = 32768;

std::span<const uint8_t> payload_of(const nlattr* attribute)
{
    return {static_cast<const uint8_t*>(mnl_attr_get_payload(attribute)),
            mnl_attr_get_payload_len(attribute)};
}

std::span<const uint8_t> payload_of(const nlmsghdr* message)
{
    return {static_cast<const uint8_t*>(mnl_nlmsg_get_payload(message)),
            mnl_nlmsg_get_payload_len(message)};
}

/// libmnl's callback only gathers, so that our readers may throw. Returns libmnl's state.
int split(std::span<const uint8_t> bytes, std::vector<const nlmsghdr*>& messages)
{
    const auto gather = [](const nlmsghdr* message, void* gathered) {
        static_cast<std::vector<const nlmsghdr*>*>(gathered)->push_back(message);
        return MNL_CB_OK;
    };
    return mnl_cb_run(bytes.data(), bytes.size(), 0, 0, gather, &messages);
}

} // namespace

Attributes::Attributes(std::span<const uint8_t> payload)
{
    const auto keep = [](const nlattr* attribute, void* self) {
        static_cast<Attributes*>(self)->found_[mnl_attr_get_type(attribute)] =
            payload_of(attribute);
        return MNL_CB_OK;
    };
    if (!payload.empty())
        mnl_attr_parse_payload(payload.data(), payload.size(), keep, this);
}

std::span<const uint8_t> Attributes::bytes(uint16_t type) const
{
    const auto entry = found_.find(type);
    return entry == found_.end() ? std::span<const uint8_t>{} : entry->second;
}

std::vector<Attributes> Attributes::list(uint16_t type) const
{
    const auto keep = [](const nlattr* element, void* elements) {
        static_cast<std::vector<Attributes>*>(elements)->emplace_back(payload_of(element));
        return MNL_CB_OK;
    };
    std::vector<Attributes> elements;
    if (const auto payload = bytes(type); !payload.empty())
        mnl_attr_parse_payload(payload.data(), payload.size(), keep, &elements);
    return elements;
}

std::string Attributes::text(uint16_t type) const
{
    const auto found = bytes(type);
    return {found.begin(), std::ranges::find(found, 0)};
}

NetlinkRequest::NetlinkRequest(uint16_t type, uint16_t flags, int protocol, const void* header,
                               size_t header_size)
    : header_size_(MNL_ALIGN(header_size)), protocol_(protocol)
{
    mnl_nlmsg_put_header(buffer_.data());
    message()->nlmsg_type = type;
    message()->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    std::memcpy(mnl_nlmsg_put_extra_header(message(), header_size), header, header_size);
}

std::optional<NetlinkRequest> NetlinkRequest::generic(const std::string& family, uint8_t command)
{
    const auto request_to = [](uint16_t id, uint8_t action) {
        return NetlinkRequest(id, 0, genlmsghdr{.cmd = action, .version = 1}, NETLINK_GENERIC);
    };
    uint16_t id = 0;
    const int refusal = request_to(GENL_ID_CTRL, CTRL_CMD_GETFAMILY)
                            .add(CTRL_ATTR_FAMILY_NAME, family)
                            .send([&](const void*, const Attributes& attributes) {
                                id = attributes.value<uint16_t>(CTRL_ATTR_FAMILY_ID);
                            });
    return refusal == 0 ? std::optional(request_to(id, command)) : std::nullopt;
}

NetlinkRequest& NetlinkRequest::add(uint16_t type, const std::string& text)
{
    return add(type, {reinterpret_cast<const uint8_t*>(text.c_str()), text.size() + 1});
}

NetlinkRequest& NetlinkRequest::add(uint16_t type, std::span<const uint8_t> bytes)
{
    if (!mnl_attr_put_check(message(), buffer_.size(), type, bytes.size(), bytes.data()))
        throw Error(EMSGSIZE, "a netlink request outgrew its {} bytes", buffer_.size());
    return *this;
}

NetlinkRequest& NetlinkRequest::add(uint16_t type, uint32_t value)
{
    return add(type, {reinterpret_cast<const uint8_t*>(&value), sizeof value});
}

int NetlinkRequest::send(const Reader& read)
{
    const Owned<mnl_socket, mnl_socket_close> socket(mnl_socket_open2(protocol_, SOCK_CLOEXEC));
    check(socket ? 0 : -1, "open a netlink socket");
    check(mnl_socket_sendto(socket.get(), message(), message()->nlmsg_len), "write to netlink");

    std::vector<uint8_t> buffer(largest_message);
    int state = MNL_CB_OK;
    while (state == MNL_CB_OK) {
        const ssize_t size = check(mnl_socket_recvfrom(socket.get(), buffer.data(), buffer.size()),
                                   "read from netlink");
        std::vector<const nlmsghdr*> replies;
        state = split(std::span(buffer).first(size), replies);
        if (state == MNL_CB_ERROR)
            return errno;
        for (const nlmsghdr* reply : replies)
            read(payload_of(reply).data(), Attributes(payload_of(reply).subspan(header_size_)));
    }
    return 0;
}

NetlinkNews::NetlinkNews(int protocol, std::initializer_list<unsigned> groups)
    : socket_(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol))
{
    if (fd() < 0) {
        check(errno == EPROTONOSUPPORT ? 0 : -1, "open a netlink socket");
        return;
    }
    const sockaddr_nl any{.nl_family = AF_NETLINK};
    check(bind(fd(), reinterpret_cast<const sockaddr*>(&any), sizeof any), "bind a netlink socket");
    for (const unsigned group : groups)
        if (setsockopt(fd(), SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, &group, sizeof group) != 0 &&
            errno != EINVAL)
            check(-1, "listen for the kernel's news");
}

bool NetlinkNews::read(const std::function<void(uint16_t, std::span<const uint8_t>)>& hear) const
{
    std::vector<uint8_t> buffer(largest_message);
    bool is_whole = true;
    while (true) {
        const ssize_t size = recv(fd(), buffer.data(), buffer.size(), 0);
        if (size < 0 && errno != ENOBUFS)
            return is_whole;
        is_whole = is_whole && size >= 0;

        std::vector<const nlmsghdr*> messages;
        split(std::span(buffer).first(std::max<ssize_t>(size, 0)), messages);
        for (const nlmsghdr* message : messages)
            hear(message->nlmsg_type, payload_of(message));
    }
}

} // namespace wirelat
