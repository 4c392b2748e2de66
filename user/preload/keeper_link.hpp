// SPDX-License-Identifier: MIT
#pragma once

#include "user/preload/protocol.hpp"

namespace wirelat::preload {

/// One process's connection to the keeper. Once a call has failed, it is closed.
class KeeperLink {
public:
    KeeperLink() = default;

    /// From the value of `keeper_variable`.
    explicit KeeperLink(const std::string& whereabouts);

    explicit operator bool() const { return static_cast<bool>(connection_); }
    [[nodiscard]] int fd() const { return connection_.get(); }
    void close() { connection_ = {}; }

    void tell(const Request& request, std::string_view tail = {}, int carried = -1);

    /// As tell(), but it gives up where it would have to wait.
    void hint(const Request& request) const;

    struct Answer : Reply {
        Descriptor carried;
    };

    /// The default answer if the keeper has gone.
    Answer ask(Request request, std::string_view tail = {}, int carried = -1);

private:
    Descriptor connection_;
};

} // namespace wirelat::preload
