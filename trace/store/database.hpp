// SPDX-License-Identifier: MIT
// SQLite, with owners for its handles and errors that name the file.
#pragma once

#include "user/system/handles.hpp"

#include <sqlite3.h>

#include <concepts>

namespace wirelat {

class Database {
public:
    /// Opens an existing file, for writing if its permissions allow.
    explicit Database(const std::string& path);
    Database(const Database&) = delete;

    void execute(const std::string& sql);

    /// The first column of the first row, or 0.
    [[nodiscard]] int64_t number(const std::string& sql) const;

    [[nodiscard]] sqlite3* get() const { return handle_.get(); }

    /// The path, safe to print.
    [[nodiscard]] const std::string& label() const { return label_; }

    /// Throws the connection's last error, with its remedy.
    [[noreturn]] void fail() const;

private:
    std::string label_;
    Owned<sqlite3, sqlite3_close> handle_;
};

class Statement {
public:
    Statement(const Database& database, const std::string& sql);

    /// Binds the next parameters.
    template <typename... Values>
    Statement& bind(const Values&... values)
    {
        (bind_one(values), ...);
        return *this;
    }

    /// True if there is a row. Once there is none, the statement can be bound and run again.
    bool step();

    /// Reads the row's next columns.
    template <typename... Values>
    void read(Values&... values)
    {
        (read_one(values), ...);
    }

    [[nodiscard]] bool next_is_null() const
    {
        return sqlite3_column_type(handle_.get(), column_) == SQLITE_NULL;
    }

private:
    void bind_one(std::integral auto value) { sqlite3_bind_int64(handle_.get(), ++bound_, value); }
    void bind_one(std::nullptr_t) { sqlite3_bind_null(handle_.get(), ++bound_); }
    void bind_one(const std::string& text);

    template <std::integral Value>
    void read_one(Value& value)
    {
        value = static_cast<Value>(sqlite3_column_int64(handle_.get(), column_++));
    }
    void read_one(std::string& text);

    const Database* database_;
    Owned<sqlite3_stmt, sqlite3_finalize> handle_;
    int bound_ = 0;
    int column_ = 0;
};

} // namespace wirelat
