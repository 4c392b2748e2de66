// SPDX-License-Identifier: MIT
// What a recording holds. docs/recording-format.md describes the same tables.
#pragma once

#include "bpf/event.h"
#include "user/system/address.hpp"
#include "user/system/clock.hpp"
#include "user/system/scramble.hpp"

#include <map>
#include <optional>

namespace wirelat {

constexpr int recording_application_id = 0x574c4154; // "WLAT"
constexpr int recording_format = 1;

struct Session {
    std::string host;
    std::string kernel;
    std::string boot_id; ///< recordings with the same one share a clock
    uint32_t sample = 1;
    Nanos started = 0;
    Nanos ended = 0;             ///< as far as it has been written
    Nanos wall_clock_offset = 0; ///< add it to a stamp for Unix time
    bool complete = false;       ///< the recorder ended in good order
};

struct Endpoint {
    Address address{};
    uint16_t port = 0;

    bool operator==(const Endpoint&) const = default;
};

/// One host's end of the traffic between two endpoints.
struct Flow {
    uint64_t id = 0;
    uint32_t netns = 0;
    Endpoint local;
    Endpoint remote;
    bool chose_port = false;
    bool af_xdp = false;
    uint32_t pid = 0;
    std::string process;
};

/// What every host sees alike in a datagram.
struct Fingerprint {
    uint32_t digest = 0;
    uint16_t length = 0;
    uint16_t ip_id = 0;

    [[nodiscard]] uint64_t bits() const
    {
        return uint64_t{digest} << 32 | uint64_t{length} << 16 | ip_id;
    }
    [[nodiscard]] bool is_sampled(uint64_t one_in) const
    {
        return one_in == 1 || scramble(bits()) % one_in == 0;
    }
};

/// A doorbell or an RX interrupt. If it is bounded, the truth is in [time - early, time + late].
struct NicStamp {
    Nanos time = 0;
    wl_quality quality = WL_ABSENT;
    Nanos early = 0;
    Nanos late = 0;
};

struct Message {
    uint64_t id = 0; ///< rises with the time of the call
    uint64_t flow = 0;
    uint64_t position = 0; ///< in its flow; it skips where events were lost
    uint32_t burst = 0;    ///< messages just before it that went the same way
    bool sent = false;
    Fingerprint fingerprint;
    Nanos call = 0;              ///< the send was entered, or the receive returned
    std::optional<NicStamp> nic; ///< none if a sent message was never seen to leave
    Nanos wait = 0;              ///< readable while its reader was busy
};

/// What the recorder could not follow, by reason.
using Counters = std::map<std::string, uint64_t>;

class RecordingSink {
public:
    virtual ~RecordingSink() = default;
    virtual void add(const Flow& flow) = 0;
    virtual void add(const Message& message) = 0;
};

} // namespace wirelat
