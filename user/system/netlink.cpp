// SPDX-License-Identifier: MIT
#include "user/system/netlink.hpp"

#include "user/system/handles.hpp"

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include <vector>

namespace wirelat {

Attributes::Attributes(std::span<const uint8_t> payload)
{
    const auto keep = [](const nlattr* attribute, void* self) {
        static_cast<Attributes*>(self)->found_[mnl_attr_get_type(attribute)] = {
            static_cast<const uint8_t*>(mnl_attr_get_payload(attribute)),
            mnl_attr_get_payload_len(attribute)};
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

std::string Attributes::text(uint16_t type) const
{
    const auto found = bytes(type);
    return {found.begin(), std::ranges::find(found, 0)};
}

NetlinkRequest::NetlinkRequest(uint16_t type, uint16_t flags, const void* header,
                               size_t header_size)
    : header_size_(MNL_ALIGN(header_size))
{
    mnl_nlmsg_put_header(buffer_.data());
    message()->nlmsg_type = type;
    message()->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    std::memcpy(mnl_nlmsg_put_extra_header(message(), header_size), header, header_size);
}

std::optional<NetlinkRequest> NetlinkRequest::generic(const std::string& family, uint8_t command)
{
    const auto request_to = [](uint16_t id, uint8_t action) {
        NetlinkRequest request(id, 0, genlmsghdr{.cmd = action, .version = 1});
        request.protocol_ = NETLINK_GENERIC;
        return request;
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

    // libmnl's callback only gathers, so that `read` may throw.
    using Replies = std::vector<const nlmsghdr*>;
    const auto gather = [](const nlmsghdr* reply, void* replies) {
        static_cast<Replies*>(replies)->push_back(reply);
        return MNL_CB_OK;
    };
    constexpr size_t largest_reply = 32768;
    std::vector<uint8_t> buffer(largest_reply);
    int state = MNL_CB_OK;
    while (state == MNL_CB_OK) {
        const ssize_t size = check(mnl_socket_recvfrom(socket.get(), buffer.data(), buffer.size()),
                                   "read from netlink");
        Replies replies;
        state = mnl_cb_run(buffer.data(), size, 0, 0, gather, &replies);
        if (state == MNL_CB_ERROR)
            return errno;
        for (const nlmsghdr* reply : replies) {
            const std::span payload(static_cast<const uint8_t*>(mnl_nlmsg_get_payload(reply)),
                                    mnl_nlmsg_get_payload_len(reply));
            read(payload.data(), Attributes(payload.subspan(header_size_)));
        }
    }
    return 0;
}

} // namespace wirelat
