// SPDX-License-Identifier: MIT
#include "trace/report_command.hpp"

#include "trace/pictures/pictures.hpp"
#include "trace/report/csv.hpp"
#include "user/page/output_file.hpp"
#include "user/system/process.hpp"
#include "user/system/text.hpp"

#include <filesystem>
#include <fstream>

namespace wirelat {
namespace {

/// `report --html client.db server.db` takes the client's recording for the page.
void refuse_recording(const std::string& path, const char* option)
{
    constexpr std::string_view magic = "SQLite format 3";
    std::string start(magic.size(), '\0');
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
        std::ifstream(path).read(start.data(), magic.size());
    if (start == magic)
        throw Error(EEXIST, "{} is a recording, which {} would overwrite; name a new file after {}",
                    printable(path), option, option);
}

std::unique_ptr<OutputFile> open_output(const std::optional<std::string>& path, const char* option)
{
    if (!path)
        return nullptr;
    refuse_recording(*path, option);
    return std::make_unique<OutputFile>(*path);
}

} // namespace

void run_report(const ReportOptions& options)
{
    catch_stop_signals();
    const auto page = open_output(options.html, "--html");
    const auto timeline = open_output(options.perfetto, "--perfetto");
    if (std::error_code ignored;
        options.html && options.perfetto &&
        std::filesystem::equivalent(*options.html, *options.perfetto, ignored))
        throw Error(EINVAL, "--html and --perfetto name the same file; give each its own");

    Analysis analysis(options.files);
    std::optional<Baseline> baseline;
    if (!options.baseline.empty())
        baseline = read_baseline(options.baseline);

    std::vector<TripWatcher*> watchers;
    std::optional<CsvPrinter> csv;
    if (options.csv || options.csv_messages)
        watchers.push_back(
            &csv.emplace(analysis.context(), options.csv ? CsvRows::exchanges : CsvRows::messages));
    Album album;
    if (page || timeline)
        watchers.push_back(&album);
    const Findings findings = analysis.run(watchers, baseline);

    // Beside a CSV, the summary still says what is missing from it.
    fmt::print(csv ? stderr : stdout, "{}",
               options.json ? findings_json(findings) : findings_text(findings));
    if (stop_requested())
        throw Error(EINTR, "interrupted: these results cover only the start of the recordings");
    if (findings.breakdown.messages() + findings.breakdown.round_trips.count == 0)
        throw Error(ENODATA,
                    "no message was followed from its send to its receive; the counts say why");
    if (options.csv && findings.subject.direction)
        fmt::print(stderr, "--csv has only the exchanges; --csv-messages has every message.\n");

    if (page)
        page->write(findings_page(findings, album));
    if (timeline)
        timeline->write(findings_timeline(findings, album, analysis.context().clocks));
}

} // namespace wirelat
