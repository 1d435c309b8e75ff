#include "refresh/workshop.hpp"

namespace upwell {

Workshop::KnownInstance& Workshop::KnownView::instance(const std::string& id) {
    constexpr size_t kMostInstances = 16;
    if (instances_.size() == kMostInstances && !instances_.contains(id)) instances_.clear();
    return instances_[id];
}

Workshop::Turn::Turn(Workshop& workshop, const CatalogObject& view, const Activity& activity)
    : view_(workshop.known(view)), lock_(view_->turn, std::try_to_lock) {
    while (!lock_.owns_lock() &&
           !lock_.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(20)))
        activity.throw_if_cancelled();
}

std::shared_ptr<Workshop::KnownView> Workshop::known(const CatalogObject& view) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = views_.find(view.folder); found != views_.end()) return found->second;
    // Views that were dropped or replaced are forgotten once they are many.
    const auto catalog = catalog_.latest();
    if (views_.size() > 2 * catalog->objects.size()) {
        std::set<std::string> folders;
        for (const auto& [key, object] : catalog->objects) folders.insert(object->folder);
        std::erase_if(views_, [&](const auto& entry) { return !folders.contains(entry.first); });
    }
    auto known = std::make_shared<KnownView>();
    known->table = catalog_.table(view);
    return views_[view.folder] = std::move(known);
}

}  // namespace upwell
