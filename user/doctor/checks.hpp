// SPDX-License-Identifier: MIT
// What the checks work with.
#pragma once

#include "user/doctor/host.hpp"
#include "user/system/error.hpp"

#include <deque>

namespace wirelat {

/// Fills a finding in. Until it is told otherwise, the finding is unknown.
class Check {
public:
    Check(const Host& host, Finding& finding) : host_(host), finding_(finding) {}

    template <typename... Args>
    Check& is(Status status, fmt::format_string<Args...> format, Args&&... args)
    {
        finding_.status = status;
        finding_.found = fmt::format(format, std::forward<Args>(args)...);
        return *this;
    }

    /// Advice for a person.
    template <typename... Args>
    Check& fix(fmt::format_string<Args...> format, Args&&... args)
    {
        finding_.fix = fmt::format(format, std::forward<Args>(args)...);
        return *this;
    }

    /// A change that `tune` can make. The command for it is put before any advice.
    Check& set(std::string name, std::string value, bool may_be_refused = false)
    {
        finding_.remedies.push_back({std::move(name), std::move(value), may_be_refused});
        return *this;
    }

    /// A setting that the kernel may change along with others, and that an undo must restore too.
    Check& save(std::string name)
    {
        finding_.saved.push_back(std::move(name));
        return *this;
    }

    Check& only_by_name()
    {
        finding_.only_by_name = true;
        return *this;
    }

    /// True, with the finding filled in, if no CPUs were chosen.
    bool lacks_cpus()
    {
        if (host_.chosen.none())
            is(Status::unknown, "no CPU is chosen or isolated")
                .fix("Pass --cpus with those that your program runs on");
        return host_.chosen.none();
    }

private:
    const Host& host_;
    Finding& finding_;
};

class Checks {
public:
    explicit Checks(const Host& examined) : host(examined) {}

    Check add(std::string id, Weight weight, std::string why)
    {
        return {host, findings.emplace_back(Finding{.id = std::move(id),
                                                    .weight = weight,
                                                    .why = std::move(why),
                                                    .found = "it cannot be read here"})};
    }

    const Host& host;
    std::deque<Finding> findings;
};

void check_pcie(Checks& checks);
void check_placement(Checks& checks);
void check_interrupts(Checks& checks);
void check_cpus(Checks& checks);
void check_kernel(Checks& checks);
void check_network(Checks& checks);
void check_support(Checks& checks);
void check_by_measuring(Checks& checks, bool measures);

} // namespace wirelat
