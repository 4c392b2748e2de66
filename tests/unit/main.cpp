// SPDX-License-Identifier: MIT
#define CATCH_CONFIG_RUNNER
#include "tests/unit/catch.hpp"

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape): it ends the run, as it should.
{
    Catch::Session session;
    session.configData().rngSeed = 0; // Catch2 3 would draw a new one for each run.
    return session.run(argc, argv);
}
