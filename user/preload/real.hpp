// SPDX-License-Identifier: MIT
// Standing in for libc's functions, and reaching the ones behind.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cerrno>

#define INTERPOSED extern "C" [[gnu::visibility("default")]]
#define REAL(function)                                                                             \
    (*reinterpret_cast<decltype(&::function)>(wirelat::preload::next<#function>()))

namespace wirelat::preload {

template <size_t size>
struct Name {
    constexpr Name(const char (&literal)[size]) { std::copy_n(literal, size, text.begin()); }
    std::array<char, size> text{};
};

/// Looked up as the library loads, since dlsym() is not safe in a signal handler.
template <Name name>
inline void* const next_symbol = dlsym(RTLD_NEXT, name.text.data());

template <Name name>
void* next()
{
    // Another library's constructor may call before ours has run.
    void* symbol = next_symbol<name>;
    return symbol != nullptr ? symbol : dlsym(RTLD_NEXT, name.text.data());
}

inline int fail(int code)
{
    errno = code;
    return -1;
}

} // namespace wirelat::preload
