// SPDX-License-Identifier: MIT
// An exchange or a one-way message in one shape, so that verdicts and pictures serve both.
#pragma once

#include "trace/join/context.hpp"

namespace wirelat {

enum class Role : uint8_t { client, server };

inline constexpr std::array role_names{"client", "server"};

/// A message at one of its ends.
struct Passage {
    Nanos call = 0; ///< on that host's clock
    uint32_t recording = 0;
    wl_quality quality = WL_ABSENT;
    int16_t nic_cpu = -1;
    int16_t queue = -1;
    int16_t reader_cpu = -1;
};

/// The four passages of a round trip, in order, and where each one's stages lie in `stages`.
struct Step {
    Role role;
    bool sends;
    size_t first_stage;

    [[nodiscard]] constexpr size_t stage_count() const
    {
        return sends ? send_stages.size() : receive_stages.size();
    }
};

inline constexpr size_t fabric_stage = send_stages.size();
inline constexpr size_t app_stage = fabric_stage + 1 + receive_stages.size();
inline constexpr std::array steps{
    Step{Role::client, true, 0},
    Step{Role::server, false, fabric_stage + 1},
    Step{Role::server, true, app_stage + 1},
    Step{Role::client, false, app_stage + 1 + send_stages.size()},
};

/// A one-way message is a request or a reply alone, with no time in the other's stages.
struct Trip {
    Trip() = default;
    Trip(const Exchange& exchange, const JoinContext& context);
    Trip(const Transit& transit, const JoinContext& context);

    /// Of its first call, by the calendar of the host that made it.
    [[nodiscard]] Nanos unix_time(const Recordings& recordings) const;

    size_t conversation = 0;
    Nanos began = 0; ///< roughly, on the first recording's clock
    Nanos total = 0;
    uint32_t weight = 1;
    uint32_t request_bytes = 0;
    uint32_t reply_bytes = 0;
    bool has_fabric = false;
    std::array<std::optional<Passage>, steps.size()> passages; ///< none where not recorded
    RoundTrip times;
};

constexpr Segment segment_of(size_t stage)
{
    return legs[stages[stage].leg].segment;
}

/// With the client alone, the fabric is "fabric and peer".
const char* segment_label(Segment segment, View view);

/// As in "the server's wake-up and run queue".
std::string stage_phrase(size_t stage, View view);

/// As in "server: wake-up and run queue".
std::string stage_label(size_t stage, View view);

/// As in "server_wake_up".
std::string stage_key(size_t stage);

} // namespace wirelat
