#include "stream/files/shape.hpp"

#include <algorithm>

namespace upwell::files {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;

void Shape::see(const LogicalType& type) {
    if (type.id() == LogicalTypeId::SQLNULL || type == type_) return;
    const bool are_alike = (type.IsNumeric() && type_.IsNumeric()) || (type.IsTemporal() && type_.IsTemporal()) ||
                           (type.IsNested() && type.id() == type_.id());
    if (form_ == Form::Plain && type_.id() == LogicalTypeId::SQLNULL) {
        type_ = type;
    } else {
        type_ = are_alike ? LogicalType::ForceMaxLogicalType(type_, type) : LogicalType::VARCHAR;
    }
}

void Shape::take_form(Form form) {
    if (form_ != form && (form_ != Form::Plain || type_.id() != LogicalTypeId::SQLNULL)) type_ = LogicalType::VARCHAR;
    form_ = form;
}

Shape& Shape::field(const std::string& name) {
    take_form(Form::Object);
    auto& shape = inside_[name];
    if (!shape) {
        shape = std::make_unique<Shape>();
        names_.push_back(name);
    }
    return *shape;
}

Shape& Shape::element() {
    take_form(Form::List);
    auto& shape = inside_[""];
    if (!shape) shape = std::make_unique<Shape>();
    return *shape;
}

Schema Shape::columns() const {
    Schema columns;
    for (const auto& name : names_) columns.push_back({name, inside_.at(name)->type()});
    return columns;
}

void Shape::sort_fields() {
    std::ranges::sort(names_);
    for (const auto& [name, shape] : inside_) shape->sort_fields();
}

LogicalType Shape::type() const {
    if (type_.id() != LogicalTypeId::SQLNULL) return type_;
    if (form_ == Form::Plain) return LogicalType::VARCHAR;
    if (form_ == Form::List) return LogicalType::LIST(inside_.at("")->type());
    duckdb::child_list_t<LogicalType> fields;
    for (const auto& column : columns()) fields.emplace_back(column.name, column.type);
    return LogicalType::STRUCT(std::move(fields));
}

}  // namespace upwell::files
