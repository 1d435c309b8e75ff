#pragma once

#include <duckdb/common/case_insensitive_map.hpp>

#include "table/schema.hpp"

namespace upwell::files {

// The type that holds all the values seen in one place. Where they have nothing else in common, it is text.
class Shape {
public:
    void see(const duckdb::LogicalType& type);
    // Text holds anything, so there is no more to learn.
    bool is_text() const { return type_.id() == duckdb::LogicalTypeId::VARCHAR; }

    // The place holds an object with this field. Names compare without case.
    Shape& field(const std::string& name);
    // It holds a list.
    Shape& element();

    // In the order in which they were first seen.
    Schema columns() const;
    // At every depth.
    void sort_fields();

private:
    enum class Form : uint8_t { Plain, Object, List };
    void take_form(Form form);
    duckdb::LogicalType type() const;

    Form form_ = Form::Plain;
    duckdb::LogicalType type_ = duckdb::LogicalType::SQLNULL;
    std::vector<std::string> names_;
    // A list's element has the empty name.
    duckdb::case_insensitive_map_t<std::unique_ptr<Shape>> inside_;
};

}  // namespace upwell::files
