// SPDX-License-Identifier: MIT
#pragma once

#include "trace/store/writer.hpp"

#include <unordered_map>

namespace wirelat {

/// Where the older half of a recording goes.
inline std::string older_half(const std::string& path)
{
    return path + ".1";
}

/// Keeps a recording under a size: at half of it the file becomes the older half, in place of the
/// one before. Each half is a whole recording.
class RotatingWriter final : public RecordingSink {
public:
    RotatingWriter(std::string path, bool replace, uint64_t max_bytes, Session session);

    void add(const Flow& flow) override;
    void add(const Message& message) override;
    void forget_flow(uint64_t id) override { flows_.erase(id); }
    void add(const SlowMessage& slow);
    void add(const SampleStep& step);

    /// Worth asking after every few thousand messages.
    [[nodiscard]] bool is_full() const;

    // The accounts have the gaps of the whole run, and the drops since the last rotation.
    void checkpoint(Nanos time, const Accounts& accounts);
    void rotate(Nanos time, const Accounts& accounts);
    void finish(Nanos time, const Accounts& accounts);

    [[nodiscard]] uint64_t messages() const { return messages_; }
    [[nodiscard]] uint64_t rotations() const { return rotations_; }

private:
    struct KnownFlow {
        Flow flow;
        std::optional<uint64_t> written_at; ///< the rotation whose file has it
    };

    /// False for a flow that has been forgotten.
    bool write_flow(uint64_t id);
    [[nodiscard]] Accounts since_rotation(Accounts accounts) const;

    std::string path_;
    uint64_t max_bytes_;
    Session session_;
    std::unique_ptr<RecordingWriter> file_;
    std::unordered_map<uint64_t, KnownFlow> flows_;
    SampleStep sample_{};
    Counters at_rotation_;
    uint64_t messages_ = 0;
    uint64_t rotations_ = 0;
};

} // namespace wirelat
