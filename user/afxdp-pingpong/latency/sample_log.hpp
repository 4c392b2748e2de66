// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/run/threads.hpp"
#include "user/system/handles.hpp"

#include <atomic>

namespace wirelat {

struct Sample {
    uint64_t sequence;
    Nanos start; ///< since its point began
    Nanos time;
    uint32_t size;
    float rate; ///< 0 when one is in flight at a time
};

/// Writes every sample to a CSV file, in fixed memory.
///
/// Nothing is written until half a million have gathered, so a short run is not disturbed at all.
/// After that another thread writes.
class SampleLog {
public:
    SampleLog(const std::string& path, bool one_way, const Cpus& cpus);

    /// It waits if the file cannot keep up.
    void add(const Sample& sample)
    {
        const uint64_t head = head_.load(std::memory_order_relaxed);
        while (head - tail_.load(std::memory_order_acquire) == samples_.size())
            relax();
        samples_[head % samples_.size()] = sample;
        head_.store(head + 1, std::memory_order_release);
    }

    /// Writes the rest. Throws if any could not be written.
    void finish();

private:
    void write_out();

    std::string path_;
    Owned<FILE, fclose> file_;
    int failure_ = 0;
    std::vector<Sample> samples_ = std::vector<Sample>(size_t{1} << 20);
    std::atomic<uint64_t> head_ = 0;
    std::atomic<uint64_t> tail_ = 0;
    std::optional<Ticker> writer_;
};

} // namespace wirelat
