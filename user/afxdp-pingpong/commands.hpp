// SPDX-License-Identifier: MIT
#pragma once

#include "user/afxdp-pingpong/run/options.hpp"

namespace wirelat {

void run_server(const Options& options);
void run_ping(const Options& options);
void run_loopback(const Options& options);
void run_forward(const Options& options);
void run_send(const Options& options);
void run_sink(const Options& options);
void run_sweep(const Options& options);

/// True if the later results are worse.
bool run_compare(const Options& options);

} // namespace wirelat
