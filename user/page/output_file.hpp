// SPDX-License-Identifier: MIT
#pragma once

#include "user/system/handles.hpp"

namespace wirelat {

/// Where a result will go. Open it before the work, so that a bad path fails at once. A file that
/// exists stays as it is until write(), and a new one goes again if write() is never reached.
class OutputFile {
public:
    explicit OutputFile(std::string path);
    OutputFile(const OutputFile&) = delete;
    ~OutputFile();

    /// Replaces what the file holds.
    void write(std::string_view text);

private:
    std::string path_;
    Descriptor file_;
    bool is_placeholder_ = false;
};

} // namespace wirelat
