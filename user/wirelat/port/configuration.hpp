// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/interface.hpp"
#include "user/system/netlink.hpp"

namespace wirelat {

/// What an interface loses with its driver: MAC address, MTU, master, state, addresses and routes.
class Configuration {
public:
    explicit Configuration(Interface interface);

    /// Gives all that to the interface's successor, with a note for each part that it refuses.
    void apply_to(const Interface& successor) const;

private:
    template <typename Header>
    struct Entry {
        Header header;
        std::map<uint16_t, std::vector<uint8_t>> attributes;
    };

    Interface old_;
    std::vector<Entry<ifaddrmsg>> addresses_;
    std::vector<Entry<rtmsg>> routes_;
};

} // namespace wirelat
