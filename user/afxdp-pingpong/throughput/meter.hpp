// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/results/results.hpp"
#include "user/afxdp-pingpong/traffic/sequences.hpp"

#include <atomic>
#include <bit>

namespace wirelat {

/// What one thread has sent or received so far.
struct Traffic {
    uint64_t messages = 0;
    uint64_t payload_bytes = 0;
    double wire_bytes = 0;
    SequenceCounts sequences;
    uint64_t flows = 0;
    Nanos first = never; ///< when the stream began, and ended
    Nanos last = 0;
    uint64_t at_first = 0; ///< messages that were there at once, and so took none of that time
};

/// Shows a thread's traffic to another, without a lock. A reading may be a batch out of step.
class alignas(64) Gauge {
public:
    Gauge() { show({}); }

    void show(const Traffic& traffic)
    {
        const auto words = std::bit_cast<Words<uint64_t>>(traffic);
        for (size_t index = 0; index < words.size(); index++)
            words_[index].store(words[index], std::memory_order_relaxed);
    }

    [[nodiscard]] Traffic read() const
    {
        Words<uint64_t> words{};
        std::ranges::copy(words_, words.begin());
        return std::bit_cast<Traffic>(words);
    }

private:
    template <typename Word>
    using Words = std::array<Word, sizeof(Traffic) / sizeof(uint64_t)>;

    Words<std::atomic<uint64_t>> words_;
};

/// Reads the threads' gauges and the kernel's counters, and prints a line for each interval.
class Meter {
public:
    Meter(const Rig& rig, Nanos interval, bool receives);

    Gauge& gauge(uint32_t thread) { return gauges_[thread]; }

    /// Of all threads.
    [[nodiscard]] Traffic traffic() const;

    /// Once the threads have ended.
    StreamResult finish();

private:
    struct Reading {
        Traffic traffic;
        Interval totals; ///< since the counters began
    };

    [[nodiscard]] Reading read() const;
    Nanos tick();
    void close_interval(const Reading& reading, Nanos end);
    void keep(const Interval& interval);

    const Rig& rig_;
    const NicDetails nic_;
    const Nanos period_;
    std::vector<Gauge> gauges_;
    StreamResult result_;
    Interval previous_;
    std::optional<Nanos> began_;
    Nanos closed_until_ = 0;
    size_t stride_ = 1; ///< intervals in each that is kept
    size_t closed_ = 0;
    std::optional<Ticker> ticker_;
};

} // namespace wirelat
