// SPDX-License-Identifier: MIT
// Every choice comes from the seed.
#include "calls.h"

#include <stdlib.h>

static unsigned short state[3];

void seed_dice(uint64_t seed)
{
    // Neighbouring seeds would otherwise begin alike.
    const uint64_t spread = seed * 0x9e3779b97f4a7c15;
    for (unsigned i = 0; i < COUNT(state); i++)
        state[i] = spread >> 16 * (i + 1);
}

unsigned below(size_t limit)
{
    return (unsigned)(erand48(state) * (double)limit);
}

bool chance(unsigned percent)
{
    return below(100) < percent;
}

void fill_randomly(void* bytes, size_t size)
{
    uint32_t value = below(UINT32_MAX);
    for (size_t i = 0; i < size; i++) {
        value = value * 69069 + 1;
        ((uint8_t*)bytes)[i] = value >> 24;
    }
}

size_t random_size(bool ipv6)
{
    const size_t fills_frame = ipv6 ? 1452 : 1472;
    switch (below(40)) {
    case 0:
    case 1:
        return 0;
    case 2:
        return fills_frame + below(2);
    case 3:
        return fills_frame + below(3000);
    case 4:
    case 5:
    case 6:
        return fills_frame - below(1400);
    default:
        return 1 + below(100);
    }
}

int scatter(void* bytes, size_t size, struct iovec parts[4])
{
    const int count = 1 + (int)below(4);
    char* rest = bytes;
    for (int i = 0; i < count; i++) {
        size_t part = size;
        if (i < count - 1)
            part = below(1 + (size > 40 && chance(70) ? 40 : size));
        parts[i] = (struct iovec){.iov_base = rest, .iov_len = part};
        rest += part;
        size -= part;
    }
    return count;
}
