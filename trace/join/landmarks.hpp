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

    /// Reads every recording now, and not when one is first asked about.
    void index_all();

    std::vector<Landmark> from_to(size_t sender, size_t receiver);

private:
    struct Named {
        uint64_t name;
        Landmark::Sighting sighting;
        bool has_twin = false;
    };

    /// In order of name.
    struct Index {
        std::vector<Named> sent;
        std::vector<Named> received;
    };

    /// Sorts them, leaves one of each name, and returns how many.
    static size_t merge_twins(std::vector<Named>& sightings);
    [[nodiscard]] Index read_index(const RecordingReader& recording) const;

    const Recordings& recordings_;
    uint64_t one_in_ = 1;
    std::vector<Index> indexes_;
};

} // namespace wirelat
