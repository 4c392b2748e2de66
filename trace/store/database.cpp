// SPDX-License-Identifier: MIT
#include "trace/store/database.hpp"

#include "user/system/text.hpp"

#include <filesystem>

namespace wirelat {

Database::Database(const std::string& path) : label_(printable(path))
{
    // As an absolute path, no name is special to SQLite, as ":memory:" and "file:x" are.
    sqlite3* handle = nullptr;
    const int result = sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &handle,
                                       SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    if (result != SQLITE_OK)
        fail();
}

void Database::execute(const std::string& sql)
{
    if (sqlite3_exec(get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
        fail();
}

int64_t Database::number(const std::string& sql) const
{
    Statement select(*this, sql);
    int64_t value = 0;
    if (select.step())
        select.read(value);
    return value;
}

void Database::fail() const
{
    switch (sqlite3_errcode(get())) {
    case SQLITE_NOTADB:
        throw Error(EINVAL, "{}: not a recording; make one with `latency-breakdown record`",
                    label_);
    case SQLITE_CORRUPT:
        throw Error(EBADMSG, "{}: the recording is damaged or cut short; copy it again", label_);
    case SQLITE_FULL:
        throw Error(ENOSPC, "{}: the disk is full; the file keeps what was written until now",
                    label_);
    case SQLITE_BUSY:
        throw Error(EBUSY, "{}: another program has it locked; close that, and try again", label_);
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
        throw Error(EIO, "{}: {}; check the path and its permissions", label_,
                    error_text(sqlite3_system_errno(get())));
    default:
        throw Error(EIO, "{}: cannot use it as a recording ({}); copy it again", label_,
                    printable(sqlite3_errmsg(get())));
    }
}

Statement::Statement(const Database& database, const std::string& sql) : database_(&database)
{
    sqlite3_stmt* handle = nullptr;
    if (sqlite3_prepare_v2(database.get(), sql.c_str(), -1, &handle, nullptr) != SQLITE_OK)
        database.fail();
    handle_.reset(handle);
}

bool Statement::step()
{
    bound_ = column_ = 0;
    const int result = sqlite3_step(handle_.get());
    if (result == SQLITE_ROW)
        return true;
    if (sqlite3_reset(handle_.get()) != SQLITE_OK)
        database_->fail();
    return false;
}

void Statement::bind_one(const std::string& text)
{
    sqlite3_bind_text64(handle_.get(), ++bound_, text.data(), text.size(), SQLITE_TRANSIENT,
                        SQLITE_UTF8);
}

void Statement::read_one(std::string& text)
{
    const unsigned char* found = sqlite3_column_text(handle_.get(), column_++);
    text = found == nullptr ? "" : reinterpret_cast<const char*>(found);
}

} // namespace wirelat
