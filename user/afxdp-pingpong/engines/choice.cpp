// SPDX-License-Identifier: MIT
// Which engine `auto` stands for.
#include "user/afxdp-pingpong/engines/engine.hpp"
#include "user/system/error.hpp"

namespace wirelat {
namespace {

bool is_impossible(const Error& error)
{
    return error.code() == EAFNOSUPPORT || error.code() == EOPNOTSUPP;
}

/// Copy mode takes each frame through the device alone, which segmentation beats. And a slow stream
/// is no reason to attach a program to the NIC.
Engines open_zero_copy_or_sockets(const EngineOptions& options)
{
    const Interface interface = nic_beneath(find_interface(options.plan.interface));
    const auto support = query_xdp_support(interface);
    if (interface.kind != "veth" && (!support || support->zero_copy)) {
        EngineOptions zero_copy = options;
        zero_copy.plan.mode = WIRELAT_MODE_ZERO_COPY;
        try {
            return open_xsk_engines(zero_copy);
        } catch (const Error& error) {
            if (!is_impossible(error))
                throw;
        }
    }
    return open_udp_engines(options);
}

} // namespace

Engines open_engines(const EngineOptions& options)
{
    if (options.kind == EngineKind::udp)
        return open_udp_engines(options);
    if (options.kind == EngineKind::tcp)
        return open_tcp_engines(options);

    const bool is_free = options.kind == EngineKind::automatic && !options.plan.needs_af_xdp();
    const bool skips_copy_mode = options.job == Job::send_alike || options.job == Job::send_slowly;
    try {
        return is_free && skips_copy_mode ? open_zero_copy_or_sockets(options)
                                          : open_xsk_engines(options);
    } catch (const Error& error) {
        // A fault that the user can mend stops a ping, where the path is what is measured.
        const bool is_mendable = error.code() == EPERM || error.code() == EBUSY;
        if (is_free && (is_impossible(error) || (is_mendable && options.job != Job::exchange))) {
            fmt::print(stderr, "using kernel UDP, since {}\n", error.what());
            return open_udp_engines(options);
        }
        if (!options.plan.is_raw() && (is_impossible(error) || is_mendable))
            throw Error(error.code(), "{} (or pass --engine udp for kernel sockets)", error.what());
        throw;
    }
}

} // namespace wirelat
