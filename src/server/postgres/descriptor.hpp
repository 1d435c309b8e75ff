#pragma once

#include <unistd.h>

#include <utility>

namespace upwell::server::postgres {

// Owns a file descriptor, if it is not negative.
class Descriptor {
public:
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&&) = delete;
    ~Descriptor() {
        if (number_ >= 0) close(number_);
    }

    int get() const { return number_; }

private:
    int number_;
};

}  // namespace upwell::server::postgres
