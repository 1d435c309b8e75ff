#pragma once

#include <map>
#include <string_view>

namespace upwell::server {

// The contents of web/ by file name. The build writes its definition.
const std::map<std::string_view, std::string_view>& web_files();

}  // namespace upwell::server
