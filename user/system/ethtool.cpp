// SPDX-License-Identifier: MIT
#include "user/system/ethtool.hpp"

#include "user/system/error.hpp"

#include <fmt/format.h>
#include <linux/ethtool.h>

#include <algorithm>
#include <set>

namespace wirelat {
namespace {

constexpr size_t word_bits = 32;

/// An ethtool command that ends in an array.
template <typename Header>
class Command {
public:
    Command(const Header& header, size_t words) : words_(header_words + words)
    {
        std::memcpy(words_.data(), &header, sizeof header);
    }

    Header* operator->() { return reinterpret_cast<Header*>(words_.data()); }
    std::span<uint32_t> array() { return std::span(words_).subspan(header_words); }
    bool ask(const Interface& interface) { return ask_ethtool(interface, words_.data()); }

private:
    static constexpr size_t header_words = sizeof(Header) / sizeof(uint32_t);
    std::vector<uint32_t> words_;
};

std::vector<std::string> list_names(const Interface& interface, uint32_t set)
{
    Command info(ethtool_sset_info{.cmd = ETHTOOL_GSSET_INFO, .sset_mask = 1ULL << set}, 2);
    const uint32_t count = info.ask(interface) ? info.array()[0] : 0;
    Command strings(ethtool_gstrings{.cmd = ETHTOOL_GSTRINGS, .string_set = set, .len = count},
                    size_t{count} * ETH_GSTRING_LEN / sizeof(uint32_t));
    std::vector<std::string> names;
    if (count == 0 || !strings.ask(interface))
        return names;
    for (size_t n = 0; n < count; n++) {
        const char* name = reinterpret_cast<char*>(strings.array().data()) + n * ETH_GSTRING_LEN;
        names.emplace_back(name, strnlen(name, ETH_GSTRING_LEN));
    }
    return names;
}

using LinkSettings = Command<ethtool_link_settings>;

std::optional<LinkSettings> read_link_settings(const Interface& interface)
{
    // The first answer gives the length of the three bit masks, negated.
    LinkSettings settings(ethtool_link_settings{.cmd = ETHTOOL_GLINKSETTINGS},
                          size_t{3} * INT8_MAX);
    if (!settings.ask(interface))
        return std::nullopt;
    settings->link_mode_masks_nwords = static_cast<int8_t>(-settings->link_mode_masks_nwords);
    return settings.ask(interface) ? std::optional(settings) : std::nullopt;
}

struct SupportedMode {
    size_t bit;
    uint32_t speed;
    bool full_duplex;
};

std::vector<SupportedMode> supported_modes(const Interface& interface, LinkSettings& settings)
{
    const size_t words = static_cast<uint8_t>(settings->link_mode_masks_nwords);
    const auto names = list_names(interface, ETH_SS_LINK_MODES);
    std::vector<SupportedMode> modes;
    for (size_t bit = 0; bit < std::min(names.size(), words * word_bits); bit++) {
        // The names are like 1000baseT/Full. Other bits stand for ports, pause frames and so on.
        const bool full = names[bit].ends_with("/Full");
        if ((full || names[bit].ends_with("/Half")) &&
            (settings.array()[bit / word_bits] >> bit % word_bits & 1) != 0)
            modes.push_back({bit, static_cast<uint32_t>(std::stoul(names[bit])), full});
    }
    return modes;
}

/// Leaves advertised only the supported modes that fit. Throws if there are modes, and none fits.
void advertise(const Interface& interface, LinkSettings& settings, const LinkMode& mode)
{
    const size_t words = static_cast<uint8_t>(settings->link_mode_masks_nwords);
    std::set<uint32_t> speeds;
    bool any = false;
    for (const auto [bit, speed, full] : supported_modes(interface, settings)) {
        const uint32_t mask = 1U << bit % word_bits;
        const bool fits = mode.speed == 0 || (speed == mode.speed && full == mode.full_duplex);
        uint32_t& advertised = settings.array()[words + bit / word_bits];
        advertised = fits ? advertised | mask : advertised & ~mask;
        any = any || fits;
        speeds.insert(speed);
    }
    if (!any && !speeds.empty())
        throw Error(EINVAL, "{}: it cannot do {} Mb/s at {} duplex; its speeds are {}",
                    interface.label, mode.speed, mode.full_duplex ? "full" : "half",
                    fmt::join(speeds, ", "));
}

struct FeatureBit {
    size_t block;
    uint32_t mask;
    size_t blocks;
};

FeatureBit find_feature(const Interface& interface, std::string_view name)
{
    const auto names = list_names(interface, ETH_SS_FEATURES);
    const size_t bit = std::ranges::find(names, name) - names.begin();
    if (bit == names.size())
        return {.block = 0, .mask = 0, .blocks = 1};
    return {.block = bit / word_bits,
            .mask = 1U << bit % word_bits,
            .blocks = (names.size() + word_bits - 1) / word_bits};
}

} // namespace

std::optional<LinkMode> query_link_mode(const Interface& interface)
{
    auto found = read_link_settings(interface);
    if (!found)
        return std::nullopt;
    LinkSettings& settings = *found;
    if (settings->speed == 0 || settings->speed == static_cast<uint32_t>(SPEED_UNKNOWN))
        return std::nullopt;
    return LinkMode{.speed = settings->speed,
                    .full_duplex = settings->duplex == DUPLEX_FULL,
                    .negotiate = settings->autoneg == AUTONEG_ENABLE};
}

uint32_t query_fastest_link(const Interface& interface)
{
    uint32_t fastest = 0;
    if (auto settings = read_link_settings(interface))
        for (const SupportedMode& mode : supported_modes(interface, *settings))
            fastest = std::max(fastest, mode.speed);
    return fastest;
}

void set_link_mode(const Interface& interface, const LinkMode& mode)
{
    auto found = read_link_settings(interface);
    if (!found)
        throw Error(EOPNOTSUPP, "{}: its driver has no speed to set", interface.label);

    LinkSettings& settings = *found;
    advertise(interface, settings, mode);
    settings->cmd = ETHTOOL_SLINKSETTINGS;
    settings->autoneg = mode.negotiate ? AUTONEG_ENABLE : AUTONEG_DISABLE;
    settings->master_slave_cfg = 0;
    settings->master_slave_state = 0;
    if (mode.speed != 0) {
        settings->speed = mode.speed;
        settings->duplex = mode.full_duplex ? DUPLEX_FULL : DUPLEX_HALF;
    }
    if (!settings.ask(interface))
        throw Error(errno,
                    "{}: its driver refuses that link mode: {}; see `dmesg` and `ethtool {}`",
                    interface.label, error_text(errno), interface.label);
}

std::optional<bool> query_feature(const Interface& interface, std::string_view name)
{
    const FeatureBit bit = find_feature(interface, name);
    Command features(
        ethtool_gfeatures{.cmd = ETHTOOL_GFEATURES, .size = static_cast<uint32_t>(bit.blocks)},
        bit.blocks * sizeof(ethtool_get_features_block) / sizeof(uint32_t));
    if (!features.ask(interface) || !(features->features[bit.block].available & bit.mask))
        return std::nullopt;
    return (features->features[bit.block].active & bit.mask) != 0;
}

void set_feature(const Interface& interface, std::string_view name, bool on)
{
    const FeatureBit bit = find_feature(interface, name);
    Command features(
        ethtool_sfeatures{.cmd = ETHTOOL_SFEATURES, .size = static_cast<uint32_t>(bit.blocks)},
        bit.blocks * sizeof(ethtool_set_features_block) / sizeof(uint32_t));
    features->features[bit.block] = {.valid = bit.mask, .requested = on ? bit.mask : 0};
    if (!features.ask(interface) || query_feature(interface, name) != on)
        throw Error(EOPNOTSUPP, "{}: its driver does not turn {} {}; see `ethtool -k {}`",
                    interface.label, name, on ? "on" : "off", interface.label);
}

} // namespace wirelat
