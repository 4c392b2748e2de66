// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/engine.hpp"

#include "user/system/error.hpp"

namespace wirelat {

std::unique_ptr<Engine> open_engine(const EngineOptions& options, uint16_t port)
{
    if (options.kind == EngineKind::udp)
        return open_udp_engine(options, port);

    // A fault that the user can mend stops the run: a quiet change of path would change the result.
    try {
        return open_xsk_engine(options, port);
    } catch (const Error& error) {
        const bool impossible = error.code() == EAFNOSUPPORT || error.code() == EOPNOTSUPP;
        if (impossible && options.kind == EngineKind::automatic &&
            options.mode == WIRELAT_MODE_AUTO) {
            fmt::print(stderr, "using kernel UDP, since {}\n", error.what());
            return open_udp_engine(options, port);
        }
        if (impossible || error.code() == EPERM || error.code() == EBUSY)
            throw Error(error.code(), "{} (or pass --engine udp for kernel sockets)", error.what());
        throw;
    }
}

void note_idle_busy_polling(const EngineOptions& options, const Engine& engine)
{
    if (options.wait == WIRELAT_WAIT_BUSY_POLL && !engine.is_busy_polling())
        fmt::print(stderr, "busy polling was not in force: no packet came with a NAPI id\n");
}

} // namespace wirelat
