// SPDX-License-Identifier: MIT
#pragma once

#include <bpf/libbpf.h>

#include <cstdlib>

namespace wirelat {

/// Keeps libbpf quiet while it lives, unless WIRELAT_DEBUG is set: we word our own errors.
class LibbpfLog {
public:
    LibbpfLog() : previous_(libbpf_set_print(nullptr))
    {
        if (secure_getenv("WIRELAT_DEBUG") != nullptr)
            libbpf_set_print(previous_);
    }
    LibbpfLog(const LibbpfLog&) = delete;
    ~LibbpfLog() { libbpf_set_print(previous_); }

private:
    libbpf_print_fn_t previous_;
};

} // namespace wirelat
