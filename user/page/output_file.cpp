// SPDX-License-Identifier: MIT
#include "user/page/output_file.hpp"

#include "user/system/text.hpp"

#include <sys/stat.h>

namespace wirelat {

OutputFile::OutputFile(std::string path) : path_(std::move(path))
{
    int fd = open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
    is_placeholder_ = fd >= 0;
    // O_CREAT again, since fs.protected_regular guards /tmp only against opens that have it.
    if (fd < 0 && errno == EEXIST)
        fd = open(path_.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT, 0666);
    file_ = Descriptor(check(fd, "write " + printable(path_)));
}

OutputFile::~OutputFile()
{
    if (is_placeholder_)
        unlink(path_.c_str());
}

void OutputFile::write(std::string_view text)
{
    const std::string action = "write " + printable(path_);
    struct stat status = {};
    check(fstat(file_.get(), &status), action);
    if (S_ISREG(status.st_mode))
        check(ftruncate(file_.get(), 0), action);
    while (!text.empty())
        text.remove_prefix(check(::write(file_.get(), text.data(), text.size()), action));
    is_placeholder_ = false;
}

} // namespace wirelat
