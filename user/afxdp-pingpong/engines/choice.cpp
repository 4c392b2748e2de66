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

/// Copy mode takes each frame through the device alone, which segmentation beats.
Engines open_fastest_sender(const EngineOptions& options)
{
    const Interface interface = find_interface(options.plan.interface);
    const auto support = query_xdp_support(interface);
    if (interface.kind != "veth" && (!support || support->zero_copy || interface.vlan)) {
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

    // A fault that the user can mend stops the run: a quiet change of path would change the result.
    const bool is_free = options.kind == EngineKind::automatic && !options.plan.needs_af_xdp();
    try {
        return is_free && options.segmentation ? open_fastest_sender(options)
                                               : open_xsk_engines(options);
    } catch (const Error& error) {
        if (is_impossible(error) && is_free) {
            fmt::print(stderr, "using kernel UDP, since {}\n", error.what());
            return open_udp_engines(options);
        }
        if (!options.plan.is_raw() &&
            (is_impossible(error) || error.code() == EPERM || error.code() == EBUSY))
            throw Error(error.code(), "{} (or pass --engine udp for kernel sockets)", error.what());
        throw;
    }
}

} // namespace wirelat
