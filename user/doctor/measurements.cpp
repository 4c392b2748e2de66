// SPDX-License-Identifier: MIT
// What no file can say. These keep the chosen CPUs busy for about a second.
#include "user/doctor/checks.hpp"
#include "user/measure/units.hpp"
#include "user/system/clock.hpp"
#include "user/system/pages.hpp"
#include "user/system/process.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <thread>

namespace wirelat {
namespace {

constexpr Nanos spin_time = second;
constexpr Nanos least_stall = 10 * microsecond;

struct Spin {
    std::atomic<bool> has_ended = false;
    bool is_valid = false;
    double hertz = 0;
    uint64_t stalls = 0;
    Nanos longest = 0;
};

/// Each addition needs the one before, and takes one cycle on any CPU of today.
double measure_clock()
{
    constexpr int additions = 1 << 18;
    Nanos best = never;
    for (int round = 0; round < 50; round++) {
        uint64_t sum = 0;
        auto addend = static_cast<uint64_t>(now());
        const Nanos began = now();
#pragma GCC unroll 64
        for (int step = 0; step < additions; step++) {
            asm volatile("" : "+r"(sum), "+r"(addend)); // Or the compiler would multiply.
            sum += addend;
        }
        best = std::min(best, now() - began);
    }
    return additions * static_cast<double>(second) / static_cast<double>(std::max<Nanos>(best, 1));
}

void spin(unsigned cpu, Spin& result)
{
    pin_to_cpu(cpu);
    for (Nanos last = now(), end = last + spin_time; last < end;) {
        const Nanos time = now();
        const Nanos gap = time - std::exchange(last, time);
        result.stalls += gap >= least_stall ? 1 : 0;
        result.longest = std::max(result.longest, gap);
    }
    result.hertz = measure_clock();
    result.is_valid = allowed_cpus() == std::vector{cpu};
}

std::deque<Spin> spin_on(const std::vector<unsigned>& cpus)
{
    std::deque<Spin> spins(cpus.size());
    std::vector<std::jthread> threads;
    threads.reserve(cpus.size());
    for (size_t index = 0; index < cpus.size(); index++)
        threads.emplace_back([cpu = cpus[index], &result = spins[index]] {
            try {
                spin(cpu, result);
            } catch (const Error&) {
                result.is_valid = false;
            }
            result.has_ended = true;
        });

    // Behind a real-time task a thread may never run, so it is let go elsewhere.
    wait_until(5 * spin_time, [&] {
        return std::ranges::all_of(spins, [](const Spin& one) { return one.has_ended.load(); });
    });
    cpu_set_t anywhere;
    sched_getaffinity(0, sizeof anywhere, &anywhere);
    for (size_t index = 0; index < cpus.size(); index++)
        if (!spins[index].has_ended)
            pthread_setaffinity_np(threads[index].native_handle(), sizeof anywhere, &anywhere);
    threads.clear();
    return spins;
}

void judge_spins(const Host& host, Check& stalls, Check& clock)
{
    constexpr Nanos harmless = 50 * microsecond;
    const std::vector<unsigned> cpus = members(host.chosen);
    const std::deque<Spin> spins = spin_on(cpus);
    for (size_t index = 0; index < cpus.size(); index++) {
        if (!spins[index].is_valid) {
            stalls.is(Status::unknown,
                      "CPU {} is outside this cpuset, or a real-time task holds it", cpus[index]);
            return;
        }
    }

    const auto worst = std::ranges::max_element(spins, {}, &Spin::longest);
    stalls.is(worst->longest > harmless ? Status::warn : Status::ok,
              "CPU {} stalled for up to {}, and {} times in a second for {} or more",
              cpus[worst - spins.begin()], format_duration(worst->longest),
              format_count(worst->stalls), format_duration(least_stall));
    if (worst->longest > harmless)
        stalls.fix("Mend the placement and kernel findings. What stays is the firmware's or the "
                   "hypervisor's; `rtla osnoise` tells which");

    const auto slowest = std::ranges::min_element(spins, {}, &Spin::hertz);
    const unsigned cpu = cpus[slowest - spins.begin()];
    const auto base = host.files.number(cpu_folder(cpu) + "/cpufreq/base_frequency");
    const auto top = host.files.number(cpu_folder(cpu) + "/cpufreq/cpuinfo_max_freq");
    const std::string found =
        fmt::format("CPU {} runs at {} under load", cpu, format_rate(slowest->hertz, "Hz"));
    const double expected = 1e3 * (base ? 0.9 * static_cast<double>(*base)
                                        : 0.6 * static_cast<double>(top.value_or(0)));
    if (expected == 0)
        clock.is(Status::unknown, "{}, and the kernel does not say what it could", found);
    else if (slowest->hertz < expected)
        clock
            .is(Status::warn, "{}, of a rated {} MHz", found, base.value_or(top.value_or(0)) / 1000)
            .fix("Mend the cpu findings, and then check the cooling and the BIOS's power profile");
    else
        clock.is(Status::ok, "{}", found);
}

void judge_memory(const Host& host, Check& check)
{
    // Larger than the cache that one core can reach.
    constexpr size_t size = size_t{128} << 20;
    const Pages pages = map_pages(2 * size, {.node = host.node});
    Nanos best = never;
    for (int round = 0; round < 3; round++) {
        const Nanos began = now();
        std::memcpy(pages.memory.get(), pages.memory.get() + size, size);
        best = std::min(best, now() - began);
    }

    const double bits = 8.0 * size * second / static_cast<double>(best);
    const std::string found = fmt::format("one CPU copies {}", format_rate(bits, "bit/s"));
    if (host.line_bits == 0)
        check.is(Status::unknown, "{}, and the line rate is unknown", found);
    else if (bits < host.line_bits)
        check
            .is(Status::warn, "{}, below the line's {}", found,
                format_rate(host.line_bits, "bit/s"))
            .fix("Spread the work over several queues and threads, and fill every memory channel");
    else
        check.is(Status::ok, "{}, {:.1f} times the line rate", found, bits / host.line_bits);
}

} // namespace

void check_by_measuring(Checks& checks, bool measures)
{
    Check stalls =
        checks.add("measure.stalls", Weight::high,
                   "Whatever takes the CPU from a spinning thread takes it from your program too.");
    Check clock = checks.add(
        "measure.clock", Weight::high,
        "Heat, power limits and firmware can hold a CPU below what the governor asks for.");
    Check memory = checks.add("measure.memory", Weight::medium,
                              "Sockets and copy mode copy every byte at least once.");
    if (!measures) {
        for (Check check : {stalls, clock, memory})
            check.is(Status::unknown, "not measured").fix("Pass --measure");
        return;
    }
    if (!stalls.lacks_cpus() || !clock.lacks_cpus())
        judge_spins(checks.host, stalls, clock);
    judge_memory(checks.host, memory);
}

} // namespace wirelat
