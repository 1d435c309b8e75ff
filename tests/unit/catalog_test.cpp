#include "catalog/new_table.hpp"
#include "catalog/pins.hpp"
#include "lake_fixture.hpp"

namespace upwell {
namespace {

class CatalogTest : public TableTest {
protected:
    static ObjectName named(const std::string& name) { return {kDefaultSchema, name}; }

    // The first value of the result, or the error.
    std::string run(const std::string& sql) {
        const auto result = connection.Query(sql);
        if (result->HasError()) return result->GetError();
        return result->RowCount() == 0 ? "" : result->GetValue(0, 0).ToString();
    }

    SnapshotPtr create_view(const std::string& name, const std::string& source, IfExists if_exists = IfExists::Fail) {
        NewTable view(context(), catalog,
                      {.kind = ObjectKind::MaterializedView,
                       .name = named(name),
                       .dependencies = {{NameSpace::Relations, named(source)}}},
                      {schema});
        append(view.write().rows(), Numbers{42});
        return view.publish("CREATE", if_exists);
    }

    size_t count_folders() { return catalog.host().store->list(folder + "/default").size(); }

    Catalog& catalog = engine.catalog();
};

TEST_F(CatalogTest, ChangesItsVersionOnlyWithItsNames) {
    run("CREATE TABLE t (n BIGINT)");
    const auto before = catalog.latest();
    run("INSERT INTO t VALUES (1)");
    EXPECT_EQ(catalog.latest(), before);
    Catalog(catalog.host(), folder).create_schema("other", IfExists::Fail);
    EXPECT_EQ(catalog.latest()->version, before->version + 1);
    EXPECT_EQ(catalog.latest()->find_relation(named("T")), before->find_relation(named("t")));
}

TEST_F(CatalogTest, ProtectsWhatAMaterializedViewUsesThroughPlainViews) {
    run("CREATE TABLE t (n BIGINT)");
    run("CREATE MACRO twice(n) AS 2 * n");
    run("CREATE VIEW plain AS SELECT twice(n) FROM t");
    create_view("inner_view", "plain");
    create_view("outer_view", "inner_view");
    for (const std::string statement : {"DROP TABLE t", "DROP VIEW plain", "DROP MACRO twice"}) {
        const auto error = run(statement);
        EXPECT_TRUE(mentions(error, "materialized view inner_view, materialized view outer_view"));
        EXPECT_TRUE(mentions(error, statement + " CASCADE"));
    }
    run("DROP TABLE t CASCADE");
    EXPECT_EQ(catalog.latest()->objects.size(), 1);
}

TEST_F(CatalogTest, RefusesToWriteToAMaterializedView) {
    run("CREATE TABLE t (n BIGINT)");
    create_view("v", "t");
    for (const auto* statement : {"INSERT INTO v VALUES (1)", "UPDATE v SET n = 1", "DELETE FROM v WHERE false",
                                  "TRUNCATE v", "MERGE INTO v USING t USING (n) WHEN MATCHED THEN DELETE"}) {
        EXPECT_TRUE(mentions(run(statement), "cannot change the rows of the materialized view v"));
    }
    EXPECT_TRUE(mentions(run("DROP TABLE v"), "use DROP MATERIALIZED VIEW v"));
    EXPECT_TRUE(mentions(run("CREATE OR REPLACE TABLE v (n INT)"), "cannot replace materialized view v"));
    EXPECT_EQ(run("FROM v"), "42");
}

TEST_F(CatalogTest, RemovesTheFolderOfATableThatGetsNoName) {
    run("CREATE TABLE t (n BIGINT)");
    const auto first = create_view("v", "t");
    EXPECT_EQ(create_view("v", "t", IfExists::Keep), nullptr);
    EXPECT_TRUE(mentions(error_of([&] { create_view("v", "t"); }), "already exists"));
    EXPECT_TRUE(mentions(error_of([&] { create_view("w", "gone"); }), "has been dropped"));
    EXPECT_TRUE(mentions(error_of([&] { create_view("v", "v", IfExists::Replace); }), "depend on itself"));
    EXPECT_EQ(count_folders(), 2);
    EXPECT_NE(create_view("v", "t", IfExists::Replace)->rows->id, first->rows->id);
}

TEST_F(CatalogTest, OpensFromACheckpoint) {
    run("CREATE TABLE t (n BIGINT)");
    create_view("v", "t");
    for (int schema_number = 0; schema_number < 70; ++schema_number) {
        catalog.create_schema(fmt::format("S{}", schema_number), IfExists::Fail);
    }
    std::filesystem::remove(fmt::format("{}/_catalog/{:020}.json", folder, 1));
    const auto state = Catalog(catalog.host(), folder).latest();
    EXPECT_EQ(state->version, catalog.latest()->version);
    EXPECT_EQ(state->schemas, catalog.latest()->schemas);
    EXPECT_EQ(*state->find_relation(named("v")), *catalog.latest()->find_relation(named("v")));

    std::filesystem::remove(fmt::format("{}/_catalog/{:020}.json", folder, 66));
    EXPECT_TRUE(mentions(error_of([&] { Catalog(catalog.host(), folder).latest(); }), "66.json' is missing"));
}

TEST_F(CatalogTest, PinsSnapshotsAndRecordsUses) {
    run("CREATE TABLE t AS SELECT 1 AS n");
    run("CREATE TABLE unused AS SELECT 1 AS n");
    run("CREATE MACRO twice(n) AS 2 * n");
    run("CREATE VIEW plain AS SELECT sum(twice(n)) FROM t");
    const auto source = catalog.table(*catalog.latest()->find_relation(named("t")));
    const auto old = source->latest();
    run("INSERT INTO t VALUES (10)");

    auto& pins = Pins::of(context());
    run("BEGIN");
    EXPECT_EQ(run("FROM plain"), "22");
    pins.forget_uses();
    pins.pin(source, old);
    EXPECT_EQ(run("FROM plain"), "2");
    EXPECT_EQ(pins.uses().size(), 3);
    EXPECT_EQ(pins.uses().at({NameSpace::Relations, named("t")}).snapshot, old);
    EXPECT_TRUE(pins.uses().contains({NameSpace::Macros, named("twice")}));
    pins.unpin_all();
    EXPECT_EQ(run("FROM plain"), "22");
}

}  // namespace
}  // namespace upwell
