// SPDX-License-Identifier: MIT
// Memory that a NIC reads and writes.
#pragma once

#include "user/system/handles.hpp"

#include <optional>

namespace wirelat {

/// What is asked for, or what was got.
struct Placement {
    bool huge = false; ///< on the huge pages that the administrator has set aside
    std::optional<unsigned> node;
};

struct Pages {
    Mapping<uint8_t> memory;
    Placement placement;
};

/// Zeroed and faulted in. Each wish is met where the host has such memory free.
Pages map_pages(size_t size, const Placement& wish);

} // namespace wirelat
