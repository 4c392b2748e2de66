// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/traffic/capture.hpp"

#include "bpf/packet.h"
#include "user/measure/units.hpp"
#include "user/system/handles.hpp"
#include "user/system/text.hpp"

#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <sys/stat.h>

#include <cstring>
#include <optional>

namespace wirelat {
namespace {

/// The header before the network's, and where in it the Ethernet type stands.
struct LinkLayer {
    uint32_t size;
    std::optional<uint32_t> type_offset;
};

std::optional<LinkLayer> link_layer(int link_type)
{
    switch (link_type) {
    case DLT_EN10MB:
        return LinkLayer{ETH_HLEN, offsetof(ethhdr, h_proto)};
    case DLT_LINUX_SLL:
        return LinkLayer{SLL_HDR_LEN, offsetof(sll_header, sll_protocol)};
    case DLT_LINUX_SLL2:
        return LinkLayer{SLL2_HDR_LEN, offsetof(sll2_header, sll2_protocol)};
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6:
        return LinkLayer{0, std::nullopt};
    default:
        return std::nullopt;
    }
}

std::optional<wl_headers> find_datagram(std::span<const uint8_t> packet, const LinkLayer& link)
{
    if (packet.size() <= link.size)
        return std::nullopt;
    __be16 type = htons(packet[0] >> 4 == 4 ? ETH_P_IP : ETH_P_IPV6);
    if (link.type_offset)
        std::memcpy(&type, &packet[*link.type_offset], sizeof type);

    wl_headers headers{};
    if (wl_parse_network(packet.data(), packet.data() + packet.size(), link.size, type, &headers) !=
        WL_PARSE_UDP)
        return std::nullopt;
    return headers;
}

Error too_large(const std::string& name)
{
    return {EFBIG, "{}: it is over the limit of 4 GiB; split it with `editcap -c`", name};
}

Owned<pcap_t, pcap_close> open_capture(const std::string& path)
{
    struct stat status = {};
    if (stat(path.c_str(), &status) == 0 && std::cmp_greater(status.st_size, Capture::most_bytes))
        throw too_large(printable(path));

    std::array<char, PCAP_ERRBUF_SIZE> reason{};
    Owned<pcap_t, pcap_close> file(pcap_open_offline_with_tstamp_precision(
        path.c_str(), PCAP_TSTAMP_PRECISION_NANO, reason.data()));
    if (!file)
        throw Error(EINVAL, "cannot read {}: {}; give an uncompressed pcap or pcapng file",
                    printable(path), printable(reason.data()));
    return file;
}

} // namespace

Capture::Capture(const std::string& path, bool whole_frames)
{
    const std::string name = printable(path);
    const auto file = open_capture(path);
    const int link_type = pcap_datalink(file.get());
    const auto link = link_layer(link_type);
    if (!link || (whole_frames && link_type != DLT_EN10MB))
        throw Error(EINVAL, "{}: it holds {} packets; capture on one Ethernet interface", name,
                    pcap_datalink_val_to_description_or_dlt(link_type));

    uint64_t skipped = 0;
    pcap_pkthdr* header = nullptr;
    const uint8_t* data = nullptr;
    int outcome = 0;
    while ((outcome = pcap_next_ex(file.get(), &header, &data)) == 1) {
        const std::span packet(data, header->caplen);
        const Nanos time =
            Nanos{static_cast<uint32_t>(header->ts.tv_sec)} * second + header->ts.tv_usec;
        const auto datagram = whole_frames ? std::nullopt : find_datagram(packet, *link);
        if (datagram)
            add(packet.subspan(datagram->payload_offset), datagram->payload_length, time);
        else if (whole_frames && packet.size() >= ETH_HLEN && header->len >= packet.size() &&
                 header->len <= ETH_MAX_MTU)
            add(packet, header->len, time);
        else
            skipped++;
        if (bytes_.size() > most_bytes)
            throw too_large(name);
    }

    const char* kind = whole_frames ? "Ethernet frames" : "whole UDP datagrams";
    if (gaps_.empty())
        throw Error(EINVAL, "{}: it holds no {}{}", name, kind,
                    skipped != 0 && !whole_frames ? "; --verbatim replays frames of any kind" : "");
    gaps_.back() = (last_time_ - first_time_) / std::max<Nanos>(std::ssize(gaps_) - 1, 1);

    if (outcome == PCAP_ERROR)
        notes.push_back(fmt::format("{} ends early: {}", name, printable(pcap_geterr(file.get()))));
    if (skipped != 0)
        notes.push_back(
            fmt::format("left out {} packets that are not {}", format_count(skipped), kind));
    if (padded_ != 0)
        notes.push_back(fmt::format("filled up {} packets that were captured in part with zeroes",
                                    format_count(padded_)));
}

void Capture::add(std::span<const uint8_t> captured, size_t length, Nanos time)
{
    padded_ += captured.size() < length ? 1 : 0;
    captured = captured.first(std::min(captured.size(), length));
    bytes_.insert(bytes_.end(), captured.begin(), captured.end());
    bytes_.resize(starts_.back() + length);
    starts_.push_back(bytes_.size());
    longest_ = std::max<uint32_t>(longest_, length);

    // A capture from several queues is not quite in order of time.
    if (gaps_.empty())
        first_time_ = last_time_ = time;
    else
        gaps_.back() = std::max<Nanos>(time - last_time_, 0);
    last_time_ = std::max(last_time_, time);
    gaps_.push_back(0);
}

} // namespace wirelat
