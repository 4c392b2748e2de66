// SPDX-License-Identifier: MIT
#pragma once

#include "user/libwirelat/site.hpp"
#include "user/preload/bulletin.hpp"
#include "user/preload/protocol.hpp"

namespace wirelat {

/// Memory to share with a process that must not be able to make our mapping of it fault.
Descriptor make_shared_file(const char* name, size_t size);

/// The privileged half of one process's hold on the NIC.
///
/// We keep none of its AF_XDP sockets. So the moment that process ends, however it does, the kernel
/// takes them from the XDP program, and all traffic goes to the stack.
class Lease {
public:
    explicit Lease(Site& site);
    Lease(const Lease&) = delete;
    ~Lease();

    [[nodiscard]] preload::Layout layout() const;
    [[nodiscard]] Descriptor frames() const { return duplicate(frames_.get()); }

    /// The first has the frames registered.
    Descriptor take_socket();

    void add_queue_socket(Descriptor socket);

    /// Starts the XDP program on the sockets that were added, and returns the board's map.
    Descriptor claim();

    [[nodiscard]] bool is_claimed() const { return static_cast<bool>(board_); }

    // These need the claim.
    [[nodiscard]] uint32_t epoch() const { return preload::load(board_->epoch); }
    void end_epoch() { std::atomic_ref(board_->epoch)++; }
    void add_door(uint32_t slot, uint64_t cookie, int socket);
    void remove_door(uint32_t slot, uint64_t cookie);
    void set_alone(uint32_t slot, bool is_alone);

private:
    void remove_all_doors() const;

    Site& site_;
    size_t size_;
    Descriptor frames_;
    Descriptor registered_;
    std::vector<Descriptor> queue_sockets_;
    Descriptor filter_;
    Mapping<wl_board> board_;
};

} // namespace wirelat
