// Names for processes, by which one can tell at once that another on its machine has died.
#pragma once

#include <string>
#include <string_view>

namespace upwell {

// Letters, digits and a dash.
std::string this_process();
// False if it runs, and also if it is on another machine.
bool has_ended(std::string_view process);

}  // namespace upwell
