// SPDX-License-Identifier: MIT
#pragma once

#include "user/wirelat/run/ledger.hpp"

namespace wirelat {

/// Keeps the bulletin's paths the same as the kernel's routes and neighbours.
class Paths {
public:
    /// `interface` is kept up to date by the caller. `largest_mtu` is what a frame holds.
    Paths(preload::PathTable& table, const Interface& interface, uint32_t largest_mtu,
          Ledger& ledger);

    void add(const RouteQuery& query, uint32_t epoch);
    void follow_neighbour(const Address& neighbour, uint32_t epoch);

    /// For the paths in use: follows what the kernel does not announce, such as a path's MTU, and
    /// has it check on neighbours to which it has seen no traffic.
    void refresh(uint32_t epoch);

private:
    struct Known {
        preload::Path path{};
        uint16_t mtu = 0; ///< once the neighbour is known
        std::optional<Address> neighbour;
    };

    /// Returns why the way is through the kernel, or null.
    const char* resolve(Known& known) const;
    void publish(size_t place, const std::optional<Mac>& next_hop);
    const char* update(size_t place, const RouteQuery& query, uint32_t epoch);

    preload::PathTable& table_;
    const Interface& interface_;
    uint32_t largest_mtu_;
    Ledger& ledger_;
    std::vector<Known> known_; ///< by place in the table
    std::optional<uint32_t> rules_epoch_;
    bool has_rules_by_socket_ = false;
    size_t evictions_ = 0;
    size_t next_to_refresh_ = 0;
    std::set<std::string> said_;
};

} // namespace wirelat
