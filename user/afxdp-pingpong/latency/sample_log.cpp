// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/latency/sample_log.hpp"

#include "user/system/text.hpp"

#include <fmt/compile.h>

namespace wirelat {

SampleLog::SampleLog(const std::string& path, bool one_way, const Cpus& cpus)
    : path_(printable(path)), file_(fopen(path.c_str(), "we"))
{
    check(file_ ? 0 : -1, "write " + path_);
    fmt::print(file_.get(), "sequence,size,rate,start_ns,{}\n", one_way ? "one_way_ns" : "rtt_ns");

    constexpr Nanos pause = 100 * millisecond;
    writer_.emplace(cpus, now() + pause, [this] {
        if (head_ >= samples_.size() / 2)
            write_out();
        return now() + pause;
    });
}

void SampleLog::write_out()
{
    const uint64_t head = head_.load(std::memory_order_acquire);
    for (uint64_t tail = tail_; tail != head; tail_.store(++tail, std::memory_order_release)) {
        const Sample& sample = samples_[tail % samples_.size()];
        std::array<char, 128> line; // NOLINT(*-member-init)
        const char* end =
            fmt::format_to(line.data(), FMT_COMPILE("{},{},{},{},{}\n"), sample.sequence,
                           sample.size, sample.rate, sample.start, sample.time);
        if (fwrite_unlocked(line.data(), end - line.data(), 1, file_.get()) != 1)
            failure_ = errno;
    }
}

void SampleLog::finish()
{
    writer_.reset();
    write_out();
    if (fflush(file_.get()) != 0)
        failure_ = errno;
    if (failure_ != 0)
        throw Error(failure_, "cannot write {}: {}", path_, error_text(failure_));
}

} // namespace wirelat
