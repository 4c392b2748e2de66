// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/handles.hpp"

#include <linux/rtnetlink.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace wirelat {

/// The attributes of a netlink message, or of a nested attribute. Valid while the reply is.
class Attributes {
public:
    explicit Attributes(std::span<const uint8_t> payload);

    /// Empty when the attribute is missing.
    [[nodiscard]] std::span<const uint8_t> bytes(uint16_t type) const;
    [[nodiscard]] std::string text(uint16_t type) const;
    [[nodiscard]] Attributes nested(uint16_t type) const { return Attributes(bytes(type)); }

    /// The elements of a nested list, in order.
    [[nodiscard]] std::vector<Attributes> list(uint16_t type) const;

    /// Zero when the attribute is missing.
    template <typename T>
    [[nodiscard]] T value(uint16_t type) const
    {
        T result{};
        const auto found = bytes(type);
        std::copy_n(found.begin(), std::min(found.size(), sizeof result),
                    reinterpret_cast<uint8_t*>(&result));
        return result;
    }

private:
    std::map<uint16_t, std::span<const uint8_t>> found_;
};

/// One netlink request. Its replies begin with the same kind of header as it does.
class NetlinkRequest {
public:
    template <typename Header>
    NetlinkRequest(uint16_t type, uint16_t flags, const Header& header,
                   int protocol = NETLINK_ROUTE)
        : NetlinkRequest(type, flags, protocol, &header, sizeof header)
    {
    }

    /// A request to a generic netlink family, or nothing if the kernel lacks the family.
    static std::optional<NetlinkRequest> generic(const std::string& family, uint8_t command);

    NetlinkRequest& add(uint16_t type, const std::string& text);
    NetlinkRequest& add(uint16_t type, std::span<const uint8_t> bytes);
    NetlinkRequest& add(uint16_t type, uint32_t value);

    using Reader = std::function<void(const void* header, const Attributes&)>;

    /// Passes each reply to `read`. Returns 0, or the errno with which the kernel refused.
    [[nodiscard]] int send(const Reader& read = {});

private:
    NetlinkRequest(uint16_t type, uint16_t flags, int protocol, const void* header,
                   size_t header_size);
    nlmsghdr* message() { return reinterpret_cast<nlmsghdr*>(buffer_.data()); }

    alignas(nlmsghdr) std::array<uint8_t, 256> buffer_{};
    size_t header_size_;
    int protocol_;
};

/// The kernel's announcements to some multicast groups.
class NetlinkNews {
public:
    /// A protocol or group that the kernel lacks has no news.
    NetlinkNews(int protocol, std::initializer_list<unsigned> groups);

    /// Negative if the kernel lacks the protocol.
    [[nodiscard]] int fd() const { return socket_.get(); }

    /// Passes on each message that waits. False if some were lost.
    bool
    read(const std::function<void(uint16_t type, std::span<const uint8_t> payload)>& hear) const;

private:
    Descriptor socket_;
};

} // namespace wirelat
