#pragma once

#include <functional>

#include "launcher/box/box_record.hpp"

namespace execgate {

// `box` has its name, image and kind, and the workspace as the user gave it.
Result<BoxRecord> create_box(BoxRecord box, const Places& places);

// `confirm`, if there is one, is given what exists only in the box, if anything does.
Result<> remove_box(const std::string& name, const Places& places,
                    const std::function<Result<>(const std::string& work)>& confirm);

}  // namespace execgate
