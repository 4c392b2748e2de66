// SPDX-License-Identifier: MIT
// A report as a page and as a timeline. Neither grows with the recordings.
#pragma once

#include "trace/pictures/heat_map.hpp"
#include "trace/report/analysis.hpp"

namespace wirelat {

/// What the pictures need beyond the findings. The subject is known only after the join, so it is
/// kept for each.
class Album final : public TripWatcher {
public:
    static constexpr size_t first_kept = 2000;

    struct Sheet {
        HeatMap heat_map;
        std::vector<Trip> first;
    };

    void add(const Exchange& exchange, const Trip& trip) override { add({exchange.view}, trip); }

    void add(const Transit& transit, const Trip& trip) override
    {
        add({transit.view, transit.from_client ? 0 : 1}, trip);
    }

    [[nodiscard]] const Sheet& of(const Subject& subject) const
    {
        return sheets_[place_of(subject)];
    }

private:
    static constexpr size_t sheets_a_view = 1 + direction_names.size();

    static size_t place_of(const Subject& subject)
    {
        return sheets_a_view * static_cast<size_t>(subject.view) +
               subject.direction.value_or(direction_names.size());
    }

    void add(const Subject& subject, const Trip& trip)
    {
        Sheet& sheet = sheets_[place_of(subject)];
        sheet.heat_map.add(trip.began, trip.total, trip.weight);
        if (sheet.first.size() < first_kept)
            sheet.first.push_back(trip);
    }

    std::array<Sheet, sheets_a_view * view_names.size()> sheets_;
};

std::string findings_page(const Findings& findings, const Album& album);

/// In the Trace Event Format, which Perfetto and chrome://tracing read.
std::string findings_timeline(const Findings& findings, const Album& album, Clocks& clocks);

} // namespace wirelat
