// SPDX-License-Identifier: MIT
// Owners for what the kernel and C libraries hand out.
#pragma once

#include "user/system/error.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <utility>

namespace wirelat {

template <auto release>
struct Releaser {
    template <typename T>
    void operator()(T* object) const
    {
        release(object);
    }
};

/// A C library's object and the function that frees it.
template <typename T, auto release>
using Owned = std::unique_ptr<T, Releaser<release>>;

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept
    {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor()
    {
        if (fd_ >= 0)
            close(fd_);
    }

    [[nodiscard]] int get() const { return fd_; }
    [[nodiscard]] int release() { return std::exchange(fd_, -1); }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

inline Descriptor duplicate(int fd)
{
    return Descriptor(check(fcntl(fd, F_DUPFD_CLOEXEC, 0), "duplicate a descriptor"));
}

struct Unmapper {
    size_t size;
    void operator()(void* start) const { munmap(start, size); }
};

template <typename T>
using Mapping = std::unique_ptr<T, Unmapper>;

/// Maps a file shared, or private memory if `fd` is -1, with every page faulted in.
template <typename T>
Mapping<T> map_memory(size_t size, int fd = -1)
{
    const int flags = MAP_POPULATE | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (start == MAP_FAILED)
        throw Error(errno, "cannot map {} KiB of memory: {}", size / 1024, error_text(errno));
    return Mapping<T>(static_cast<T*>(start), Unmapper{size});
}

} // namespace wirelat
