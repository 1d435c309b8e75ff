#include "sql/lake/transaction.hpp"

#include "base/error.hpp"
#include "base/tasks.hpp"
#include "sql/lake/entries.hpp"
#include "sql/lake/moments.hpp"

namespace upwell {
namespace {

class LakeTransactionManager final : public duckdb::TransactionManager {
public:
    LakeTransactionManager(duckdb::AttachedDatabase& attached, Catalog& catalog)
        : TransactionManager(attached), catalog_(catalog) {}

    duckdb::Transaction& StartTransaction(duckdb::ClientContext& context) override {
        auto transaction = std::make_unique<LakeTransaction>(*this, context, catalog_);
        const std::scoped_lock lock(mutex_);
        return *open_.emplace_back(std::move(transaction));
    }

    duckdb::ErrorData CommitTransaction(duckdb::ClientContext& context, duckdb::Transaction& transaction) override {
        try {
            take(transaction)->commit();
            return {};
        } catch (const std::exception& error) {
            StatementNotes::of(context).commit_error = std::current_exception();
            return duckdb::ErrorData(error);
        }
    }

    void RollbackTransaction(duckdb::Transaction& transaction) override { take(transaction); }

    // Every commit is durable already.
    void Checkpoint(duckdb::ClientContext& /*context*/, bool /*force*/) override {}

private:
    std::unique_ptr<LakeTransaction> take(const duckdb::Transaction& transaction) {
        const std::scoped_lock lock(mutex_);
        const auto found = std::ranges::find_if(open_, [&](const auto& open) { return open.get() == &transaction; });
        ensure(found != open_.end(), "a transaction ends once");
        auto taken = std::move(*found);
        open_.erase(found);
        return taken;
    }

    Catalog& catalog_;
    std::mutex mutex_;
    std::vector<std::unique_ptr<LakeTransaction>> open_;
};

}  // namespace

StatementNotes& StatementNotes::of(duckdb::ClientContext& context) {
    return *context.registered_state->GetOrCreate<StatementNotes>("upwell_statement");
}

LakeTransaction& LakeTransaction::of(duckdb::ClientContext& context) {
    return Get(context, duckdb::Catalog::GetCatalog(context, kLakeDatabase)).Cast<LakeTransaction>();
}

LakeTransaction::LakeTransaction(duckdb::TransactionManager& owner, duckdb::ClientContext& client, Catalog& catalog)
    : Transaction(owner, client), client_(client), catalog_(catalog) {}

CatalogStatePtr LakeTransaction::names() {
    const std::scoped_lock lock(mutex_);
    if (!names_) names_ = catalog_.latest();
    return names_;
}

SnapshotPtr LakeTransaction::snapshot(const TimelinePtr& table) {
    if (auto pinned = Pins::of(client_).pinned(table)) return pinned;
    auto& held = snapshots_[table];
    if (!held.snapshot) held = hold_latest(*table);
    return held.snapshot;
}

ObjectUse LakeTransaction::use(const CatalogObjectPtr& object) {
    if (!object->is_stored()) return {object};
    const std::scoped_lock lock(mutex_);
    const auto table = catalog_.timeline(*object);
    return {object, table, snapshot(table)};
}

ObjectUse LakeTransaction::glance(const CatalogObjectPtr& object) {
    if (!object->is_stored()) return {object};
    const std::scoped_lock lock(mutex_);
    const auto table = catalog_.timeline(*object);
    return {object, table, snapshots_.contains(table) ? snapshot(table) : table->latest()};
}

SnapshotPtr LakeTransaction::hold(Timeline& table, int64_t version, const ObjectName& name) {
    auto [snapshot, lease] = hold_version(table, version, name.text());
    const std::scoped_lock lock(mutex_);
    past_leases_.push_back(std::move(lease));
    return snapshot;
}

duckdb::CatalogEntry& LakeTransaction::past_entry(duckdb::SchemaCatalogEntry& parent, const CatalogObjectPtr& object,
                                                  const duckdb::BoundAtClause& moment) {
    const std::scoped_lock lock(mutex_);
    auto used = use(object);
    Pins::of(client_).record(used);
    const auto version = version_named(client_, *used.table, object->name.text(), moment.Unit(), moment.GetValue());
    used.snapshot = hold(*used.table, version, object->name);
    auto& entry = *past_entries_.emplace_back(make_entry(client_, parent, used));
    entry.Cast<LakeTable>().travel_to(used.snapshot->rows);
    return entry;
}

duckdb::CatalogEntry& LakeTransaction::entry(duckdb::SchemaCatalogEntry& parent, const ObjectUse& use) {
    const auto header = use.snapshot ? use.snapshot->header : nullptr;
    for (auto [known, end] = entries_.equal_range(use.object); known != end; ++known) {
        if (known->second.header == header) return *known->second.entry;
    }
    return *entries_.emplace(use.object, Entry{header, make_entry(client_, parent, use)})->second.entry;
}

duckdb::CatalogEntry& LakeTransaction::bound_entry(duckdb::SchemaCatalogEntry& parent, const CatalogObjectPtr& object) {
    const std::scoped_lock lock(mutex_);
    const auto used = use(object);
    Pins::of(client_).record(used);
    return entry(parent, used);
}

duckdb::CatalogEntry& LakeTransaction::listed_entry(duckdb::SchemaCatalogEntry& parent,
                                                    const CatalogObjectPtr& object) {
    const std::scoped_lock lock(mutex_);
    ObjectUse used{object};
    attempt([&] { used = glance(object); });
    return entry(parent, used);
}

FileSetPtr LakeTransaction::read(const CatalogObject& object) {
    const std::scoped_lock lock(mutex_);
    const auto table = catalog_.timeline(object);
    tables_read_.insert(table);
    return write_ && write_->table() == table ? write_->rows().current() : snapshot(table)->rows;
}

TableWrite& LakeTransaction::write(const CatalogObject& object, const std::string& operation) {
    const std::scoped_lock lock(mutex_);
    const auto table = catalog_.table(object);
    if (!write_) {
        write_ = std::make_unique<TableWrite>(client_, table, snapshot(table));
        written_ = object;
        operation_ = operation;
    } else if (write_->table() != table) {
        fail(duckdb::ExceptionType::TRANSACTION,
             "cannot write to {}: this transaction has written to {}, and a transaction can change only one table",
             object.name.text(), written_.name.text());
    } else if (operation != operation_) {
        operation_ = "TRANSACTION";
    }
    return *write_;
}

TableWrite& LakeTransaction::create(const ObjectName& name, TableDefinition definition, IfExists if_exists,
                                    const std::string& operation) {
    require_no_transaction(client_, "CREATE TABLE");
    const std::scoped_lock lock(mutex_);
    operation_ = operation;
    if (const auto existing = names()->find_relation(name)) {
        ensure(if_exists == IfExists::Replace && existing->kind == ObjectKind::Table, "only a table is replaced");
        const auto table = catalog_.table(*existing);
        tables_read_.insert(table);
        written_ = *existing;
        operation_ = duckdb::StringUtil::Replace(operation, "CREATE", "CREATE OR REPLACE");
        write_ = std::make_unique<TableWrite>(client_, table, snapshot(table), std::move(definition));
        return *write_;
    }
    if_exists_ = if_exists;
    new_table_ = std::make_unique<NewTable>(client_, catalog_, CatalogObject{.name = name}, std::move(definition));
    return new_table_->write();
}

void LakeTransaction::commit() {
    if (unfinished_edits_ > 0) {
        fail(duckdb::ExceptionType::TRANSACTION, "the transaction was rolled back, because a write in it failed");
    }
    if (new_table_) new_table_->publish(operation_, if_exists_);
    if (!write_) return;
    if (const auto now = catalog_.latest(); now != names_ && !now->find_by_folder(written_.folder)) {
        raise_fault(Fault::Conflict, fmt::format("the table {} has been dropped", written_.name.text()));
    }
    write_->depend_on(names_->entry_path);
    // Enforcing a key reads the table too.
    const bool is_blind = !tables_read_.contains(write_->table()) && write_->definition().primary_key.empty();
    write_->commit(operation_, is_blind ? CommitKind::BlindAppend : CommitKind::Write);
}

duckdb::unique_ptr<duckdb::TransactionManager> make_transaction_manager(duckdb::AttachedDatabase& attached,
                                                                        Catalog& catalog) {
    return duckdb::make_uniq<LakeTransactionManager>(attached, catalog);
}

void require_no_transaction(duckdb::ClientContext& context, std::string_view statement) {
    if (context.transaction.IsAutoCommit()) return;
    fail(duckdb::ExceptionType::TRANSACTION, "{} cannot run inside BEGIN ... COMMIT, because it commits by itself",
         statement);
}

}  // namespace upwell
