// SPDX-License-Identifier: MIT
// A NIC's link mode and features.
#pragma once

#include "user/system/interface.hpp"

namespace wirelat {

struct LinkMode {
    uint32_t speed = 0; ///< in Mb/s; to set_link_mode(), 0 is every speed and duplex
    bool full_duplex = true;
    bool negotiate = true;
};

/// Nothing if the driver does not know the speed.
std::optional<LinkMode> query_link_mode(const Interface& interface);

/// In Mb/s; 0 if the driver lists no modes.
uint32_t query_fastest_link(const Interface& interface);

void set_link_mode(const Interface& interface, const LinkMode& mode);

/// By the kernel's name for it. Nothing if the feature cannot be changed.
std::optional<bool> query_feature(const Interface& interface, std::string_view name);
void set_feature(const Interface& interface, std::string_view name, bool on);

} // namespace wirelat
