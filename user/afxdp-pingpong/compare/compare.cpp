// SPDX-License-Identifier: MIT
#include "user/afxdp-pingpong/commands.hpp"
#include "user/afxdp-pingpong/judging/judge.hpp"
#include "user/afxdp-pingpong/results/formats.hpp"

namespace wirelat {
namespace {

std::vector<Saved> read_all(const std::vector<std::string>& paths)
{
    std::vector<Saved> runs(paths.size());
    std::ranges::transform(paths, runs.begin(), read_saved);
    return runs;
}

std::vector<Figure> figures_named(const std::vector<Saved>& runs, const std::string& name)
{
    std::vector<Figure> figures;
    for (const Saved& run : runs)
        std::ranges::copy_if(run.figures, std::back_inserter(figures),
                             [&](const Figure& figure) { return figure.name == name; });
    return figures;
}

} // namespace

bool run_compare(const Options& options)
{
    const std::vector<Saved> before = read_all(options.compare.before);
    const std::vector<Saved> after = read_all(options.compare.after);
    for (const auto& side : {before, after})
        for (const Saved& run : side)
            if (run.command != before[0].command)
                throw Error(EINVAL, "{} is from {} and {} from {}; compare results of one command",
                            before[0].path, before[0].command, run.path, run.command);

    Comparison result;
    for (const Figure& figure : before[0].figures) {
        const std::vector<Figure> later = figures_named(after, figure.name);
        if (later.empty())
            fmt::print(stderr, "{} is missing from {}\n", figure.name, after[0].path);
        else
            result.figures.push_back(
                {figure.name, figure.kind,
                 judge(figures_named(before, figure.name), later, options.compare.threshold)});
    }
    if (result.figures.empty())
        throw Error(EINVAL, "{} and {} have no size and rate in common; run both with the same",
                    before[0].path, after[0].path);

    for (const auto& [name, value] : before[0].settings)
        if (const auto other = after[0].settings.find(name);
            other != after[0].settings.end() && other->second != value)
            result.settings.push_back({name, value, other->second});
    print(result, options.common);
    return result.change() == Outcome::worse;
}

} // namespace wirelat
