// SPDX-License-Identifier: MIT
#include "trace/store/rotation.hpp"

#include "user/system/text.hpp"

namespace wirelat {
namespace {

/// Far more than can have messages still to come.
constexpr uint64_t flows_kept = 200'000;

/// For what is written between two looks at the size.
constexpr uint64_t headroom = 1 << 20;

} // namespace

RotatingWriter::RotatingWriter(std::string path, bool replace, uint64_t max_bytes, Session session)
    : path_(std::move(path)), max_bytes_(max_bytes), session_(std::move(session))
{
    make_way_for(older_half(path_), replace);
    file_ = std::make_unique<RecordingWriter>(path_, replace, session_);
}

void RotatingWriter::add(const Flow& flow)
{
    flows_[flow.id] = {flow, std::nullopt};
    flows_.erase(flow.id - flows_kept);
}

bool RotatingWriter::write_flow(uint64_t id)
{
    const auto known = flows_.find(id);
    if (known == flows_.end())
        return false;
    if (std::exchange(known->second.written_at, rotations_) != rotations_)
        file_->add(known->second.flow);
    return true;
}

void RotatingWriter::add(const Message& message)
{
    if (!write_flow(message.flow))
        return;
    file_->add(message);
    messages_++;
}

void RotatingWriter::add(const SlowMessage& slow)
{
    if (write_flow(slow.flow))
        file_->add(slow);
}

void RotatingWriter::add(const SampleStep& step)
{
    file_->add(sample_ = step);
}

bool RotatingWriter::is_full() const
{
    return file_->bytes() + headroom >= max_bytes_ / 2;
}

Accounts RotatingWriter::since_rotation(Accounts accounts) const
{
    for (const auto& [name, count] : at_rotation_)
        accounts.gaps[name] -= count;
    return accounts;
}

void RotatingWriter::checkpoint(Nanos time, const Accounts& accounts)
{
    file_->checkpoint(time, since_rotation(accounts));
}

void RotatingWriter::finish(Nanos time, const Accounts& accounts)
{
    file_->finish(time, since_rotation(accounts));
}

void RotatingWriter::rotate(Nanos time, const Accounts& accounts)
{
    finish(time, accounts);
    file_.reset();
    check(rename(path_.c_str(), older_half(path_).c_str()), "rotate " + printable(path_));

    session_.started = time;
    at_rotation_ = accounts.gaps;
    rotations_++;
    file_ = std::make_unique<RecordingWriter>(path_, false, session_);
    file_->add(sample_);
}

} // namespace wirelat
