// The catalog's log, and what first uses the names that it gives.
#include "base/numbered_log.hpp"
#include "catalog/catalog.hpp"
#include "harness.hpp"
#include "json_mutator.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace upwell;
    const Host host;
    const NumberedLog log(host.store, empty_folder("lake/_catalog"), "json");
    int64_t version = 0;
    for (const auto& entry : split_entries(text_of(data, size))) write_file(log.entry_path(version++), entry);
    succeeds([&] {
        Catalog catalog(host, scratch_folder() + "/lake");
        const auto state = catalog.latest();
        for (const auto& [key, object] : state->objects) {
            require(state->find(key) == object, "an object is found by its key");
            state->dependents(key);
            object->name.text();
            object->name.sql();
        }
    });
    return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
    return upwell::mutate_json_lines(data, size, max_size, seed);
}
