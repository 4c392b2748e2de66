// SPDX-License-Identifier: MIT
#pragma once

#include "tests/unit/catch.hpp"

#include <unistd.h>

#include <filesystem>
#include <random>

namespace wirelat {

/// Always the same numbers, unless the tests run with --rng-seed.
class Dice {
public:
    template <typename Number = uint64_t>
    Number between(std::type_identity_t<Number> least, std::type_identity_t<Number> most)
    {
        return std::uniform_int_distribution<Number>(least, most)(engine_);
    }

    bool one_in(uint64_t odds) { return between(1, odds) == 1; }

private:
    std::mt19937_64 engine_{Catch::rngSeed()};
};

class ScratchFolder {
public:
    ScratchFolder() { REQUIRE(mkdtemp(path_.data()) != nullptr); }
    ScratchFolder(const ScratchFolder&) = delete;
    ~ScratchFolder()
    {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    [[nodiscard]] std::string file(const std::string& name) const { return path_ + "/" + name; }

private:
    std::string path_ = std::filesystem::temp_directory_path() / "wirelat-XXXXXX";
};

} // namespace wirelat
