// SPDX-License-Identifier: MIT
#include "tests/unit/support.hpp"
#include "user/preload/door.hpp"

#include <deque>
#include <random>

using namespace wirelat;
using namespace wirelat::preload;

namespace {

/// XDP, the kernel's stack and a reader, each taking one step at a time.
struct World {
    void arrive(bool fits)
    {
        const bool is_open = (shared.flags & WL_DOOR_OPEN) != 0 &&
                             shared.passed + shared.queued == shared.open_at &&
                             static_cast<int32_t>(shared.taken - shared.limit) < 0;
        (fits && is_open ? shared.taken : shared.passed)++;
        (fits && is_open ? ring : on_the_way).push_back(next++);
    }

    void land(bool is_dropped)
    {
        if (on_the_way.empty())
            return;
        if (is_dropped) {
            dropped++;
        } else {
            shared.queued++;
            shared.landed++;
            kernel.push_back(on_the_way.front());
        }
        on_the_way.pop_front();
    }

    void read()
    {
        bool is_calm = door.is_calm();
        if (!is_calm) {
            door.shut();
            is_calm = door.settle([&] { return time; }, [&] { return kernel.empty(); });
        }
        if (is_calm)
            door.open(0);

        std::deque<int>& source = ring.empty() && !is_calm ? kernel : ring;
        if (source.empty()) {
            REQUIRE(kernel.empty());
            return;
        }
        REQUIRE(source.front() > last_read);
        last_read = source.front();
        source.pop_front();
        if (&source == &kernel) {
            door.note_kernel_reads(1);
        } else {
            door.note_arrivals(1);
            door.note_unread(0);
            fast++;
        }
        reads++;
    }

    void catch_up()
    {
        while (!on_the_way.empty())
            land(false);
        for (int turn = 0; turn < 2 || !ring.empty() || !kernel.empty(); turn++)
            read();
        for (int turn = 0; turn < 3; turn++) {
            time += Door::longest_trip;
            read();
        }
    }

    wl_door shared{};
    Door door{shared};
    std::deque<int> ring;
    std::deque<int> on_the_way;
    std::deque<int> kernel;
    Nanos time = 1;
    int next = 0;
    int last_read = -1;
    int reads = 0;
    int fast = 0;
    int dropped = 0;
};

} // namespace

TEST_CASE("a door keeps datagrams in order, hides none, and opens again after any loss")
{
    std::mt19937 random(GENERATE(range(0U, 10U)));
    World world;
    for (int round = 0; round < 20; round++) {
        const unsigned reader_share = 1 + random() % 12;
        for (int step = 0; step < 1000; step++) {
            const unsigned choice = random() % (4 + reader_share);
            if (choice < 2)
                world.arrive(random() % 200 != 0);
            else if (choice < 4)
                world.land(random() % 300 == 0);
            else
                world.read();
            REQUIRE(world.ring.size() <= Door::room);
        }
        world.catch_up();
        REQUIRE(world.door.is_open());
        REQUIRE(world.reads + world.dropped == world.next);
    }
    CHECK(world.fast > world.reads / 10);
}

TEST_CASE("a path is found in its own epoch only, and its use is seen once")
{
    const auto table = std::make_unique<PathTable>();
    const RouteQuery query{.destination = parse_address("198.18.0.2")};
    const size_t place = PathTable::first_place(query) + PathTable::ways - 1;
    table->write(place, {.query = query, .epoch = 7, .mtu = 1500});

    Path path{};
    CHECK_FALSE(table->find(query, 8, path));
    CHECK_FALSE(table->find({.destination = query.destination, .traffic_class = 4}, 7, path));
    CHECK_FALSE(table->take_use(place));
    REQUIRE(table->find(query, 7, path));
    CHECK(path.mtu == 1500);
    CHECK(table->take_use(place));
    CHECK_FALSE(table->take_use(place));
}
