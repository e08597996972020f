// Tells tests from the product by their paths.

#pragma once

#include <string_view>

namespace mayfly::review {

// Whether it is a test, or a test's helper or data.
bool is_test_file(std::string_view path);

// Such as src/ or lib/.
bool is_in_product_folder(std::string_view path);

}  // namespace mayfly::review
