// SPDX-License-Identifier: MIT
// Each result as text, JSON and a page.
#pragma once

#include "user/afxdp-pingpong/results/results.hpp"
#include "user/page/output_file.hpp"

namespace wirelat {

std::string as_text(const LatencyResult& result);
std::string as_text(const StreamResult& result);
std::string as_text(const SearchResult& result);
std::string as_text(const SweepResult& result);
std::string as_text(const Comparison& result);
std::string as_text(const ServerResult& result);
std::string as_text(const ForwardResult& result);

std::string as_json(const LatencyResult& result);
std::string as_json(const StreamResult& result);
std::string as_json(const SearchResult& result);
std::string as_json(const SweepResult& result);
std::string as_json(const Comparison& result);
std::string as_json(const ServerResult& result);
std::string as_json(const ForwardResult& result);

std::string as_html(const LatencyResult& result);
std::string as_html(const StreamResult& result);
std::string as_html(const SearchResult& result);
std::string as_html(const SweepResult& result);

/// HdrHistogram's percentile distribution, in microseconds.
std::string as_hdr(const Histogram& histogram);

template <typename Result>
void print(const Result& result, const CommonOptions& options)
{
    fmt::print("{}", options.json ? as_json(result) : as_text(result));
}

/// Open it before the run, so that a bad path fails at once.
class Output {
public:
    explicit Output(const CommonOptions& options) : options_(options)
    {
        if (!options.html.empty())
            page_.emplace(options.html);
    }

    template <typename Result>
    void publish(const Result& result)
    {
        print(result, options_);
        if (page_)
            page_->write(as_html(result));
    }

private:
    const CommonOptions& options_;
    std::optional<OutputFile> page_;
};

} // namespace wirelat
