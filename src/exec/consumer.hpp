// Rows flow by being pushed, a chunk at a time, on as many threads as make them.
#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <functional>
#include <memory>

namespace upwell {

// One thread's end of a stream of rows.
class Consumer {
public:
    virtual ~Consumer() = default;
    // The chunk is not empty. It, and the strings in it, are good only during the call.
    virtual void push(duckdb::DataChunk& chunk) = 0;
    virtual void finish() = 0;
};
using ConsumerPtr = std::unique_ptr<Consumer>;

// Called by each thread that has rows, and perhaps several times.
using Outlet = std::function<ConsumerPtr()>;

// A consumer that passes rows on.
class Stage : public Consumer {
public:
    explicit Stage(Outlet outlet) : outlet_(std::move(outlet)) {}

    void finish() override {
        if (next_) next_->finish();
    }

protected:
    void emit(duckdb::DataChunk& chunk) {
        if (chunk.size() == 0) return;
        if (!next_) next_ = outlet_();
        next_->push(chunk);
    }

private:
    Outlet outlet_;
    ConsumerPtr next_;
};

}  // namespace upwell
