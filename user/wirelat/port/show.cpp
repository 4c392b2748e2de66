// SPDX-License-Identifier: MIT
#include "user/wirelat/port/show.hpp"

#include "user/measure/distribution.hpp"
#include "user/system/ethtool.hpp"
#include "user/system/handles.hpp"
#include "user/system/text.hpp"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <xdp/libxdp.h>

namespace wirelat {
namespace {

template <typename T>
Json or_null(const std::optional<T>& value)
{
    return value ? Json(*value) : Json();
}

/// Only root may ask.
std::optional<std::string> program_name(uint32_t id)
{
    const Descriptor program(bpf_prog_get_fd_by_id(id));
    bpf_prog_info info{};
    uint32_t size = sizeof info;
    if (!program || bpf_obj_get_info_by_fd(program.get(), &info, &size) != 0)
        return std::nullopt;
    return info.name;
}

/// Lists the programs behind libxdp's dispatcher after the dispatcher itself.
void add_dispatched(const Interface& interface, const std::string& mode, Json& programs)
{
    libxdp_set_print(nullptr);
    xdp_multiprog* found = xdp_multiprog__get_from_ifindex(static_cast<int>(interface.index));
    if (libxdp_get_error(found) != 0)
        return;
    const Owned<xdp_multiprog, xdp_multiprog__close> dispatcher(found);
    for (const xdp_program* program = xdp_multiprog__next_prog(nullptr, found); program != nullptr;
         program = xdp_multiprog__next_prog(program, found))
        programs.push_back({{"id", xdp_program__id(program)},
                            {"name", xdp_program__name(program)},
                            {"mode", mode}});
}

Json describe_programs(const Interface& interface)
{
    Json programs = Json::array();
    for (const auto& [mode, id] : interface.xdp_programs) {
        const auto name = program_name(id);
        programs.push_back({{"id", id}, {"name", or_null(name)}, {"mode", mode}});
        if (name == "xdp_dispatcher")
            add_dispatched(interface, mode, programs);
    }
    return programs;
}

const char* link_state(const Interface& interface)
{
    if (!interface.up)
        return "down";
    return interface.carrier ? "up" : "no-carrier";
}

Json describe(const Interface& interface)
{
    const NicDetails nic = query_nic(interface);
    const auto mode = interface.carrier ? query_link_mode(interface) : std::nullopt;
    const char* duplex = mode && mode->full_duplex ? "full" : "half";
    const auto xdp = query_xdp_support(interface);

    return {{"name", interface.name},
            {"driver", nic.driver.empty() ? Json() : Json(nic.driver)},
            {"bus", nic.bus.empty() ? Json() : Json(nic.bus)},
            {"link", link_state(interface)},
            {"speed_mbps", mode ? Json(mode->speed) : Json()},
            {"duplex", mode ? Json(duplex) : Json()},
            {"autoneg", mode ? Json(mode->negotiate) : Json()},
            {"loopback", or_null(query_feature(interface, "loopback"))},
            {"mtu", interface.mtu},
            {"rx_queues", nic.rx_queues},
            {"tx_queues", nic.tx_queues},
            {"native_xdp", xdp ? Json(xdp->native) : Json()},
            {"zero_copy", xdp ? Json(xdp->zero_copy) : Json()},
            {"xdp_programs", describe_programs(interface)}};
}

std::string word(const Json& value)
{
    if (value.is_boolean())
        return value.get<bool>() ? "yes" : "no";
    if (value.is_string())
        return printable(value.get<std::string>());
    return value.is_null() ? "unknown" : value.dump();
}

void print_text(const Json& port)
{
    const auto at = [&](const char* key) { return word(port[key]); };
    std::string link = at("link");
    if (!port["speed_mbps"].is_null())
        link += fmt::format(", {} Mb/s, {} duplex", at("speed_mbps"), at("duplex"));
    if (port["loopback"] == true)
        link += ", in loopback";
    std::vector<std::string> programs;
    for (const Json& program : port["xdp_programs"])
        programs.push_back(fmt::format("{} (id {}, {})", word(program["name"]), word(program["id"]),
                                       word(program["mode"])));
    if (programs.empty())
        programs.emplace_back("none");

    fmt::print("{}\n", at("name"));
    fmt::print("  driver      {}{}\n", at("driver"),
               port["bus"].is_null() ? "" : " at " + at("bus"));
    fmt::print("  link        {}, MTU {}\n", link, at("mtu"));
    fmt::print("  queues      {} RX, {} TX\n", at("rx_queues"), at("tx_queues"));
    fmt::print("  native XDP  {}\n", at("native_xdp"));
    fmt::print("  zero-copy   {}\n", at("zero_copy"));
    fmt::print("  programs    {}\n", fmt::join(programs, ", "));
}

} // namespace

void show_ports(const std::vector<std::string>& names, bool json)
{
    Json ports = Json::array();
    for (const std::string& name : names)
        ports.push_back(describe(find_interface(name)));
    if (names.empty())
        for (const Interface& interface : list_interfaces())
            if (interface.ethernet)
                ports.push_back(describe(interface));

    if (json) {
        fmt::print("{}", json_text({{"schema", json_schema}, {"ports", ports}}));
        return;
    }
    if (ports.empty())
        fmt::print(stderr, "There is no Ethernet interface in this network namespace.\n");
    for (const Json& port : ports)
        print_text(port);
}

} // namespace wirelat
