// The stand-in that a task holds for a secret, and its exchange for the real value. That happens
// in a request's headers and nowhere else: a body or a URL goes out as it is.

#pragma once

#include <string>
#include <string_view>

#include "gateway/http/message.h"
#include "model/network/rules.h"

namespace mayfly::gateway {

// Random, and worth nothing outside its task.
std::string make_placeholder(const Secret& secret);

// Whether a header holds the placeholder, openly or inside Basic credentials. Headers that servers
// show or store as a matter of course, such as User-Agent, do not count.
bool carries(const Fields& fields, std::string_view placeholder);

// Returns the Basic credentials that it wrote, which a reply must not repeat either.
Strings substitute(Fields& fields, std::string_view placeholder, std::string_view value);

}  // namespace mayfly::gateway
