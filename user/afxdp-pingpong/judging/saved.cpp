// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/judging/saved.hpp"

#include "user/measure/distribution.hpp"
#include "user/measure/units.hpp"
#include "user/system/handles.hpp"
#include "user/system/text.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace wirelat {
namespace {

constexpr size_t largest_file = size_t{16} << 20;

std::string read_text(const std::string& path)
{
    const std::string action = "read " + printable(path);
    const Descriptor file(check(open(path.c_str(), O_RDONLY | O_CLOEXEC), action));
    std::string text;
    std::array<char, 65536> piece{};
    while (const ssize_t size = check(read(file.get(), piece.data(), piece.size()), action)) {
        text.append(piece.data(), size);
        if (text.size() > largest_file)
            throw Error(EFBIG,
                        "{}: it is over 16 MiB, which no result is; give the output of --json",
                        printable(path));
    }
    return text;
}

void add_loss(Saved& saved, const Json& run, const std::string& where)
{
    const double lost = run.at("lost");
    saved.figures.push_back(
        {"lost" + where, Figure::Kind::loss, lost, lost + run.at("received").get<double>()});
}

void add_times(Saved& saved, const Json& point, const std::string& where)
{
    const Json& times = point.at(saved.command == "loopback" ? "one_way_ns" : "rtt_ns");
    const Json slices = point.value("slices_ns", Json::object());
    for (const auto& [key, kind] :
         {std::pair{"p50", Figure::Kind::median}, {"p99", Figure::Kind::tail}})
        if (!times.at(key).is_null())
            saved.figures.push_back(
                {key + where, kind, times.at(key), 0, slices.value(key, std::vector<double>())});
    add_loss(saved, point, where);
}

void add_stream(Saved& saved, const Json& run)
{
    for (const char* key : {"pps", "payload_bps"}) {
        if (!run.contains(key))
            continue;
        Figure figure{key, Figure::Kind::rate, run.at(key)};
        for (const Json& interval : run.value("intervals", Json::array()))
            figure.parts.push_back(interval.at(key));
        saved.figures.push_back(figure);
    }
    if (saved.command == "sink")
        add_loss(saved, run, "");
}

std::string place_of(const Json& point)
{
    const std::string size =
        fmt::format(" of {:g} bytes", point.at("size").at("max").get<double>());
    return point.contains("rate") ? size + " at " + format_rate(point.at("rate"), "/s") : size;
}

/// The same after a tool has sorted the keys, or written 1 as 1.0.
std::string setting_text(const Json& value)
{
    const auto plain = [](const Json& number) {
        constexpr double exact = 1e15;
        const double real = number.is_number_float() ? number.get<double>() : exact;
        return std::abs(real) < exact && real == std::trunc(real) ? Json(std::llround(real))
                                                                  : number;
    };
    if (value.is_string())
        return value;
    Json same = plain(value);
    if (same.is_structured())
        std::ranges::transform(same, same.begin(), plain);
    return nlohmann::json(same).dump();
}

void add_settings(Saved& saved, const Json& run)
{
    const auto add = [&](const std::string& name, const Json& value) {
        if (value.is_structured() && std::ranges::any_of(value, &Json::is_structured))
            throw Error(EINVAL, "{}: its \"{}\" is not as afxdp-pingpong writes it", saved.path,
                        printable(name));
        saved.settings[printable(name)] = printable(setting_text(value));
    };
    for (const char* key : {"mode", "busy_polling", "engine", "size", "rate", "arrivals", "burst",
                            "flows", "cpus", "memory"})
        if (run.contains(key))
            add(key, run.at(key));
    if (run.contains("host"))
        for (const auto& [name, value] : run.at("host").items())
            add(name, value);
}

Json parse_result(const std::string& text)
{
    // Copying a deeply nested value would overflow the stack.
    constexpr int deepest = 16;
    return Json::parse(
        text, [](int depth, Json::parse_event_t, const Json&) { return depth <= deepest; });
}

} // namespace

Saved read_saved(const std::string& path)
{
    Saved saved{.path = printable(path)};
    try {
        const Json run = parse_result(read_text(path));
        if (run.at("schema").get<double>() != json_schema)
            throw Error(EPROTO, "{}: it has schema {}, from a later version; upgrade", saved.path,
                        printable(run.at("schema").dump()));

        saved.command = printable(run.value("command", run.contains("rtt_ns") ? "ping" : ""));
        if (run.contains("points"))
            for (const Json& point : run.at("points"))
                add_times(saved, point, place_of(point));
        else if (saved.command == "ping" || saved.command == "loopback")
            add_times(saved, run, "");
        else if (run.contains("pps"))
            add_stream(saved, run);
        else
            throw Error(
                EINVAL,
                "{}: it has no figures to compare; save those of ping, loopback, send or sink",
                saved.path);
        add_settings(saved, run);
    } catch (const Json::exception& failure) {
        const std::string_view reason = failure.what();
        throw Error(
            EINVAL,
            "{}: it is no whole result ({}); save one as UTF-8 with `--json > FILE`, without 2>&1",
            saved.path, printable(reason.substr(reason.find(']') + 2, 160)));
    }
    return saved;
}

} // namespace wirelat
