// SPDX-License-Identifier: MIT
// The recorder's side of bpf/stamp_ring.h.
#pragma once

#include "bpf/stamp_ring.h"
#include "trace/collect/backlog.hpp"
#include "trace/collect/scope.hpp"
#include "user/system/clock.hpp"

#include <list>
#include <span>

namespace wirelat {

/// One libwirelat port's stamps. Another process writes them, so nothing in them is trusted.
class StampRing {
public:
    StampRing(Mapping<wl_stamp_ring> ring, uint32_t pid, std::string path, ino_t inode,
              Nanos started);

    /// Moves the events in scope to the backlog. Returns false if it had to leave some.
    bool drain(const wl_scope& scope);

    /// False once the port has closed.
    [[nodiscard]] bool is_open() const;
    [[nodiscard]] ino_t inode() const { return inode_; }
    [[nodiscard]] std::span<const uint8_t> port_bits() const { return ring_->ports; }
    [[nodiscard]] uint64_t lost() const;

    Backlog backlog;

private:
    void grant_credit();

    Mapping<wl_stamp_ring> ring_;
    uint32_t pid_;
    std::string path_;
    ino_t inode_;
    Nanos started_;
    uint64_t cursor_ = 0;
    uint64_t skipped_before_ = 0;
    uint64_t overwritten_ = 0;
};

/// Finds the ports of the processes in scope, and forgets them when they close.
class StampRings {
public:
    StampRings(const Scope& scope, Nanos started) : scope_(scope), started_(started) {}

    void search_all_processes();
    void search(uint32_t pid);
    void forget_closed();
    [[nodiscard]] uint64_t lost() const;

    std::list<StampRing> rings;

private:
    void open_ring(uint32_t pid, const std::string& path);

    const Scope& scope_;
    Nanos started_;
    uint64_t lost_by_closed_ = 0;
};

} // namespace wirelat
