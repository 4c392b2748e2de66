// SPDX-License-Identifier: MIT
#pragma once

#include "trace/matching/rendezvous.hpp"
#include "trace/store/reader.hpp"

namespace wirelat {

/// One message that two recordings both hold, each exactly once.
struct Landmark {
    struct Sighting {
        uint64_t flow;
        Nanos time; ///< the earliest that it can have left, or the latest that it can have come
    };

    Sighting sent;
    Sighting received;
};

/// Finds landmarks among a bounded part of each recording's messages, by content alone. They tie
/// together what addresses and clocks cannot.
class Landmarks {
public:
    explicit Landmarks(const Recordings& recordings);

    /// Reads every recording now, and not when it is first asked about.
    void index_all();

    std::vector<Landmark> from_to(size_t sender, size_t receiver);

private:
    /// None for a name that the recording holds twice.
    using Sightings = std::unordered_map<uint64_t, std::optional<Landmark::Sighting>>;

    struct Index {
        Sightings sent;
        Sightings received;
    };

    const Index& index_of(size_t recording);

    const Recordings& recordings_;
    uint64_t one_in_ = 1;
    std::map<size_t, Index> indexes_;
};

} // namespace wirelat
