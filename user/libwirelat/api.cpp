// SPDX-License-Identifier: MIT
// The C interface: no exception passes it.
#include "user/libwirelat/port.hpp"

#include <cstdio>

namespace {

// The C type is only a name for a Port.
wirelat::Port& port_of(wirelat_port* port)
{
    return *reinterpret_cast<wirelat::Port*>(port);
}

const wirelat::Port& port_of(const wirelat_port* port)
{
    return *reinterpret_cast<const wirelat::Port*>(port);
}

thread_local std::array<char, 512> last_error{};

/// Runs `action`, and turns what it throws into a message and a negative errno value.
template <typename Action>
int guarded(Action action) noexcept
{
    try {
        action();
        return 0;
    } catch (const std::exception& failure) {
        std::snprintf(last_error.data(), last_error.size(), "%s", failure.what());
        const auto* error = dynamic_cast<const wirelat::Error*>(&failure);
        errno = error != nullptr ? error->code() : ENOMEM;
        return -errno;
    }
}

/// Words the result of a packet call, if it is a failure.
int explained(const wirelat_port* port, int result)
{
    return result >= 0 ? result : guarded([&] { throw port_of(port).explain(result); });
}

} // namespace

wirelat_port* wirelat_open(const wirelat_options* options)
{
    wirelat_port* port = nullptr;
    guarded([&] {
        if (options == nullptr || options->interface == nullptr)
            throw wirelat::Error(EINVAL, "no interface given; set wirelat_options.interface");
        auto ports = wirelat::Port::open({.interface = options->interface,
                                          .udp_port = options->udp_port,
                                          .mode = options->mode,
                                          .wait = options->wait});
        port = reinterpret_cast<wirelat_port*>(ports[0].release());
    });
    return port;
}

void wirelat_close(wirelat_port* port)
{
    delete reinterpret_cast<wirelat::Port*>(port);
}

const char* wirelat_error()
{
    return last_error.data();
}

void wirelat_get_info(const wirelat_port* port, wirelat_info* info)
{
    *info = port_of(port).info();
}

void wirelat_get_stats(const wirelat_port* port, wirelat_stats* stats)
{
    *stats = port_of(port).stats();
}

const char* wirelat_mode_name(wirelat_mode mode)
{
    return wirelat::mode_name(mode);
}

int wirelat_resolve(wirelat_port* port, const char* address, uint16_t udp_port, wirelat_path* path)
{
    return guarded([&] {
        if (address == nullptr)
            throw wirelat::Error(EINVAL, "no address given; pass one such as \"192.0.2.7\"");
        *path = port_of(port).site().resolve(wirelat::parse_address(address), udp_port);
    });
}

int wirelat_alloc(wirelat_port* port, const wirelat_path* path, wirelat_packet* packets,
                  unsigned count)
{
    return port_of(port).alloc(*path, {packets, count});
}

int wirelat_receive(wirelat_port* port, wirelat_packet* packets, unsigned count, int64_t timeout_ns)
{
    return explained(port, port_of(port).receive({packets, count}, timeout_ns));
}

int wirelat_send(wirelat_port* port, const wirelat_packet* packets, unsigned count)
{
    return explained(port, port_of(port).send({packets, count}));
}

void wirelat_release(wirelat_port* port, const wirelat_packet* packets, unsigned count)
{
    port_of(port).release({packets, count});
}

int wirelat_preload(wirelat_port* port, const wirelat_packet* packet)
{
    return explained(port, port_of(port).preload(*packet));
}

int wirelat_send_preloaded(wirelat_port* port, const wirelat_packet* packets, unsigned count)
{
    return explained(port, port_of(port).send({packets, count}, {.preloaded = true}));
}
