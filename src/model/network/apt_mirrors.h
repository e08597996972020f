// An image's apt names its maker's servers, and "@apt" allows only the user's. This joins the two.

#pragma once

#include <string>
#include <string_view>

namespace mayfly {

// `list` is a file of apt's sources, in either format. `users` has a line "URL [COMPONENT]" for
// each of the user's sources. A URL that is not the user's gives way to the first of the user's
// that ends in the same name, such as "debian-security", and has "main" or no components. Suites
// and keys stay the image's, and the user's credentials are left out.
std::string with_apt_mirrors(std::string_view list, std::string_view users);

}  // namespace mayfly
