// SPDX-License-Identifier: MIT
#include "trace/collect/stamp_rings.hpp"

#include "user/system/process.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>

namespace wirelat {
namespace {

/// How far the port may run ahead of a reader before it writes over what that one has not read.
constexpr uint64_t safe_lead = WL_STAMP_RING_EVENTS - WL_STAMP_RING_BATCH;

uint64_t load(__u64& shared)
{
    return std::atomic_ref(shared).load(std::memory_order_acquire);
}

} // namespace

StampRing::StampRing(Mapping<wl_stamp_ring> ring, uint32_t pid, std::string path, ino_t inode,
                     Nanos started)
    : ring_(std::move(ring)), pid_(pid), path_(std::move(path)), inode_(inode), started_(started)
{
    // A port that is younger than the recording is read from its first event.
    const uint64_t head = load(ring_->head);
    const bool is_older =
        head > safe_lead || (head != 0 && std::cmp_less(ring_->events[0].time, started));
    cursor_ = is_older ? head : 0;
    grant_credit();
    skipped_before_ = is_older ? load(ring_->skipped) : 0;
}

void StampRing::grant_credit()
{
    // Other recorders raise it too, and it must never fall.
    const std::atomic_ref limit(ring_->limit);
    __u64 current = limit.load();
    if (current < cursor_ + safe_lead)
        limit.compare_exchange_strong(current, cursor_ + safe_lead);
}

bool StampRing::drain(const wl_scope& scope)
{
    const uint64_t head = load(ring_->head);
    const Nanos latest = now();
    if (head - cursor_ > safe_lead) {
        overwritten_ += head > cursor_ ? head - cursor_ : 0;
        cursor_ = head;
    }

    const size_t backlog_before = backlog.events.size();
    const uint64_t first = cursor_;
    for (; cursor_ != head && !backlog.is_full(); cursor_++) {
        wl_event event = ring_->events[cursor_ % WL_STAMP_RING_EVENTS];
        const auto is_recent = [&](uint64_t time) {
            return std::cmp_greater_equal(time, started_) && std::cmp_less_equal(time, latest);
        };
        const bool plausible =
            is_recent(event.time) &&
            (event.kind == WL_EVENT_SEND
                 ? is_recent(event.until) && event.until >= event.time
                 : event.kind == WL_EVENT_RECEIVE && event.entered <= event.time);
        if (!plausible || wl_has_ports(&scope, event.message.flow.local_port,
                                       event.message.flow.remote_port) == 0)
            continue;
        event.pid = pid_;
        event.message.is_tcp = 0;
        event.since = event.running = 0;
        event.lost += overwritten_;
        backlog.events.push_back(event);
    }

    // A faster recorder may have let the port overwrite what we were copying.
    std::atomic_thread_fence(std::memory_order_acquire);
    if (load(ring_->head) - first > safe_lead) {
        overwritten_ += cursor_ - first;
        backlog.events.resize(backlog_before);
    }
    grant_credit();
    return cursor_ == head;
}

bool StampRing::is_open() const
{
    struct stat status = {};
    return stat(path_.c_str(), &status) == 0 && status.st_ino == inode_;
}

uint64_t StampRing::lost() const
{
    return load(ring_->skipped) - skipped_before_ + overwritten_;
}

void StampRings::search_all_processes()
{
    for (const pid_t pid : list_processes())
        search(pid);
}

void StampRings::search(uint32_t pid)
{
    for_each_descriptor(
        static_cast<pid_t>(pid), [&](const std::string& path, const std::string& target) {
            if (target == "/memfd:" WL_STAMP_RING_NAME " (deleted)" && scope_.has_process(pid))
                open_ring(pid, path);
        });
}

void StampRings::open_ring(uint32_t pid, const std::string& path)
{
    const Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!file)
        return;
    const int seals = fcntl(file.get(), F_GET_SEALS);
    struct stat status = {};
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 ||
        (seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) != 0 || fstat(file.get(), &status) != 0 ||
        status.st_size != sizeof(wl_stamp_ring) ||
        std::ranges::find(rings, status.st_ino, &StampRing::inode) != rings.end())
        return;

    auto ring = map_memory<wl_stamp_ring>(sizeof(wl_stamp_ring), file.get());
    if (ring->version == WL_STAMP_RING_VERSION &&
        wl_has_device(&scope_.get(), ring->netns, ring->ifindex) != 0)
        rings.emplace_back(std::move(ring), pid, path, status.st_ino, started_);
}

void StampRings::forget_closed()
{
    rings.remove_if([&](StampRing& ring) {
        if (ring.is_open() || !ring.drain(scope_.get()) || !ring.backlog.events.empty())
            return false;
        lost_by_closed_ += ring.lost();
        return true;
    });
}

uint64_t StampRings::lost() const
{
    uint64_t lost = lost_by_closed_;
    for (const StampRing& ring : rings)
        lost += ring.lost();
    return lost;
}

} // namespace wirelat
