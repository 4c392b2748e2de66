// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/run/threads.hpp"

#include "user/system/device.hpp"
#include "user/system/process.hpp"

#include <algorithm>
#include <csignal>
#include <numeric>

namespace wirelat {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";

/// So that Ctrl-C ends the sleep of the main thread.
void leave_signals_to_others()
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

} // namespace

std::vector<unsigned> usable_cpus(const Interface& interface)
{
    static const std::vector<unsigned> at_start = allowed_cpus();
    std::vector<unsigned> cpus = at_start;
    if (const auto node = numa_node_of(query_nic(interface)))
        std::ranges::sort(cpus, {}, [&](unsigned cpu) {
            const auto path = fmt::format("/sys/devices/system/cpu/cpu{}/node{}", cpu, *node);
            return std::pair(access(path.c_str(), F_OK) != 0, cpu);
        });
    return cpus;
}

Cpus::Cpus(const CommonOptions& options, const Interface& interface)
    : threads_(options.thread_count()), workers_(options.cpus), others_(usable_cpus(interface))
{
    if (threads_ > 1 && workers_.size() == 1) {
        workers_.resize(threads_);
        std::iota(workers_.begin(), workers_.end(), workers_[0]);
    } else if (threads_ > 1 && workers_.empty()) {
        if (threads_ > others_.size())
            fmt::print(stderr, "{} threads share {} CPUs\n", threads_, others_.size());
        for (uint32_t thread = 0; thread < threads_; thread++)
            workers_.push_back(others_[thread % others_.size()]);
    }
    if (!workers_.empty() && workers_.size() != threads_)
        throw Error(EINVAL, "--cpu names {} CPUs for {} threads; name one for each",
                    workers_.size(), threads_);

    // Backwards, so that a CPU that is not to be had is found now, and we end on the first.
    for (size_t thread = workers_.size(); thread-- > 0;)
        pin_to_cpu(workers_[thread]);
    if (workers_.empty())
        allow_cpus(others_);

    const auto is_worker = [&](unsigned cpu) { return std::ranges::count(workers_, cpu) != 0; };
    if (!std::ranges::all_of(others_, is_worker))
        std::erase_if(others_, is_worker);
}

void Cpus::run(const std::function<void(uint32_t)>& work) const
{
    std::vector<std::exception_ptr> failures(threads_);
    const auto attempt = [&](uint32_t thread) {
        try {
            if (thread != 0) {
                leave_signals_to_others();
                pin_to_cpu(workers_[thread]);
            }
            work(thread);
        } catch (const std::exception&) {
            failures[thread] = std::current_exception();
            if (threads_ > 1)
                request_stop();
        }
    };
    {
        std::vector<std::jthread> threads;
        for (uint32_t thread = 1; thread < threads_; thread++)
            threads.emplace_back(attempt, thread);
        attempt(0);
    }
    for (const auto& failure : failures)
        if (failure)
            std::rethrow_exception(failure);
}

Ticker::Ticker(const Cpus& cpus, Nanos first, std::function<Nanos()> tick)
    : thread_([others = cpus.others(), first, tick = std::move(tick)](const std::stop_token& stop) {
          leave_signals_to_others();
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any alarm;
          try {
              allow_cpus(others);
              for (Nanos next = first;; next = tick())
                  if (alarm.wait_for(lock, stop, std::chrono::nanoseconds(next - now()),
                                     [&] { return stop.stop_requested(); }))
                      break;
          } catch (const std::exception& failure) {
              std::fprintf(stderr, "%s\n", failure.what());
              request_stop();
          }
      })
{
}

Progress::Progress(const Cpus& cpus, std::function<std::string()> describe)
{
    const bool on_terminal = isatty(STDERR_FILENO) != 0;
    const Nanos began = now();
    ticker_.emplace(cpus, began + 2 * second, [=, this, describe = std::move(describe)] {
        fmt::print(stderr, "{}{} s: {}{}", on_terminal ? clear_line : "", (now() - began) / second,
                   describe(), on_terminal ? "" : "\n");
        drawn_ = on_terminal;
        return now() + (on_terminal ? second : 5 * second);
    });
}

Progress::~Progress()
{
    ticker_.reset();
    if (drawn_)
        std::fwrite(clear_line.data(), 1, clear_line.size(), stderr);
}

} // namespace wirelat
