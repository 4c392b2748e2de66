// SPDX-License-Identifier: MIT
// Saved results and journals, after a person or another tool has had them.
#include "tests/unit/support.hpp"
#include "user/afxdp-pingpong/judging/saved.hpp"
#include "user/tuning/journal.hpp"

#include <fstream>

using namespace wirelat;
using Catch::Contains;

namespace {

struct Results : ScratchFolder {
    [[nodiscard]] Saved read(const std::string& text) const
    {
        std::ofstream(file("saved.json")) << text;
        return read_saved(file("saved.json"));
    }
};

} // namespace

TEST_CASE_METHOD(Results, "sorting a result's keys or adding a point changes no setting")
{
    const Saved written =
        read(R"({"schema": 1, "pps": 5, "cpus": [0], "burst": 2, "size": {"min": 1, "max": 2}})");
    const Saved rewritten = read(
        R"({"burst": 2.0, "cpus": [0.0], "pps": 5, "schema": 1.0, "size": {"max": 2, "min": 1}})");
    CHECK(written.settings.at("cpus") == "[0]");
    CHECK(written.settings == rewritten.settings);
}

TEST_CASE_METHOD(Results, "only a later schema calls for an upgrade")
{
    CHECK_THROWS_WITH(read(R"({"schema": 2})"), Contains("upgrade"));
    CHECK_THROWS_WITH(read(R"({"schema": "1"})"), Contains("must be number"));
}

TEST_CASE_METHOD(Results, "a size that fits no integer is shown as it is")
{
    const Saved saved = read(R"({"schema": 1, "points": [{"size": {"max": -1e300}, "lost": 0,
                                 "received": 1, "rtt_ns": {"p50": 5, "p99": 9}}]})");
    CHECK(saved.figures.at(0).name == "p50 of -1e+300 bytes");
}

TEST_CASE("a journal's cut line is left out, and a damaged one is named")
{
    const std::string start = "wirelat-journal\t1\nrx-usecs\t3\n";
    CHECK(Journal::parse(start + "rx-ri", "file") ==
          std::vector<Journal::Entry>{{"rx-usecs", "3"}});
    CHECK_THROWS_WITH(Journal::parse(start + "gro\nrx-ring\t256\n", "file"), Contains("line 3"));
}
