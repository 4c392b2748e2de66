// SPDX-License-Identifier: MIT
#include "tests/unit/support.hpp"
#include "user/measure/distribution.hpp"

#include <nlohmann/json.hpp>

using namespace wirelat;

TEST_CASE("quantiles agree with sorting the samples")
{
    Dice dice;
    for (int trial = 0; trial < 60; trial++) {
        Histogram histogram;
        std::vector<Nanos> samples(dice.between(1, 3000));
        for (Nanos& sample : samples)
            histogram.add(sample = dice.between<Nanos>(0, Nanos{1} << dice.between(0, 41)));
        std::ranges::sort(samples);

        REQUIRE(histogram.min() == samples.front());
        REQUIRE(histogram.max() == samples.back());
        for (const size_t thousandths : {70, 500, 900, 990, 999}) {
            const Nanos exact = samples[(samples.size() * thousandths + 999) / 1000 - 1];
            const Nanos found = histogram.quantile(static_cast<double>(thousandths) / 1000);
            REQUIRE(std::abs(found - exact) <= exact / 2048);
        }
    }
}

TEST_CASE("an empty distribution has no figures")
{
    CHECK(distribution_json(Histogram())["p50"].is_null());
    CHECK(draw_histogram(Histogram()).empty());
}

TEST_CASE("the bars of a drawn histogram hold every sample")
{
    Dice dice;
    for (const Nanos spread : {0, 3, 5'000, 900'000'000}) {
        Histogram histogram;
        for (int sample = 0; sample < 900; sample++)
            histogram.add(2000 + dice.between<Nanos>(0, spread));

        uint64_t total = 0;
        std::istringstream lines(draw_histogram(histogram));
        for (std::string line; std::getline(lines, line);) {
            const size_t last_digit = line.find_last_of("0123456789");
            total += std::stoul(line.substr(line.rfind(' ', last_digit)));
        }
        CHECK(total == 900);
    }
}
