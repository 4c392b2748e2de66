// SPDX-License-Identifier: MIT
#pragma once

#include "bpf/steering.h"
#include "user/libwirelat/frame.hpp"
#include "user/system/handles.hpp"

#include <xdp/libxdp.h>

namespace wirelat {

/// How to attach to a device that has no program.
struct Attachment {
    bool generic = false; ///< even where the driver has XDP
    bool multi_buffer = false;
};

/// Our XDP program on one device: a copy that was already attached, or else our own.
///
/// On a bare device ours hangs on a BPF link, so it goes however the process ends. Beside other
/// programs it joins libxdp's dispatcher. There a killed process leaves it attached, passing
/// everything, until the next port to use it closes.
class Steering {
public:
    Steering(Interface device, Attachment attachment);
    Steering(const Steering&) = delete;
    ~Steering();

    [[nodiscard]] bool is_native() const { return mode_ != XDP_MODE_SKB; }
    [[nodiscard]] bool is_own() const { return link_ || in_dispatcher_; }

    /// False once the program's owner has detached it.
    [[nodiscard]] bool is_attached() const;

    /// Starts taking this traffic. Holding every queue makes the caller the only user.
    void claim(wl_claim& claim, std::span<const int> sockets);

    /// One of the program's maps.
    [[nodiscard]] int map(const std::string& name) const { return maps_.at(name).get(); }

    /// Requests that the program has answered since the last claim().
    [[nodiscard]] uint64_t reflected() const;

private:
    void attach_alone(Attachment attachment);
    void attach_beside_others();
    void open_maps();
    [[nodiscard]] wl_claim read_claim() const;

    Interface device_;
    xdp_attach_mode mode_ = XDP_MODE_NATIVE;
    Owned<xdp_program, xdp_program__close> program_;
    std::map<std::string, Descriptor> maps_;
    uint64_t reflected_earlier_ = 0;
    Descriptor link_;
    bool in_dispatcher_ = false;
};

} // namespace wirelat
