// SPDX-License-Identifier: MIT
#pragma once

#include "bpf/steering.h"
#include "user/libwirelat/frame.hpp"
#include "user/system/handles.hpp"

#include <xdp/libxdp.h>

namespace wirelat {

/// Our XDP program on one device: a copy that was already attached, or else our own.
///
/// On a bare device ours hangs on a BPF link, so it goes however the process ends. Beside other
/// programs it joins libxdp's dispatcher. There a killed process leaves it attached, passing
/// everything, until the next port to use it closes.
class Steering {
public:
    explicit Steering(Interface device);
    Steering(const Steering&) = delete;
    ~Steering();

    [[nodiscard]] bool is_native() const { return mode_ != XDP_MODE_SKB; }
    [[nodiscard]] bool is_own() const { return link_ || in_dispatcher_; }

    /// False once the program's owner has detached it.
    [[nodiscard]] bool is_attached() const;

    /// Starts taking the station's traffic. Holding every queue makes the caller the only user.
    void claim(const Station& station, uint16_t max_frame, std::span<const int> sockets);

private:
    void attach_alone();
    void attach_beside_others();
    void open_maps();
    [[nodiscard]] wl_claim read_claim() const;

    Interface device_;
    xdp_attach_mode mode_ = XDP_MODE_NATIVE;
    Owned<xdp_program, xdp_program__close> program_;
    Descriptor sockets_;
    Descriptor claim_;
    Descriptor link_;
    bool in_dispatcher_ = false;
};

} // namespace wirelat
