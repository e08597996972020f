// `mayfly serve`: the API, the page and the metrics. It has no rules of its own.
//
// It is one thread, which only ever reads the store, and so waits for no lock. Whatever writes or
// may take long is a job: this executable, run again as the command line's own verb or as a chore.
// A job outlives the server, as the tasks that it starts do.

#pragma once

#include "task/admission.h"

namespace mayfly::server {

inline constexpr std::string_view default_address = "127.0.0.1:7420";

struct Settings {
  Endpoint listen;  // An address; port zero takes a free one.
  Strings names;    // By which clients know it, besides its addresses and "localhost".
  std::string certificate_file;
  std::string key_file;
  std::string token;
  std::string read_token;  // Empty if there are no viewers.
  int64_t max_live = 8;
  int64_t rate = 100;                     // Requests a second, for each token.
  std::optional<task::Proposal> ceiling;  // Trusted. Without one it takes no submissions.
};

struct Hooks {
  std::function<Result<>(const std::string& url)> on_listening;
  std::function<void(const Error&)> on_trouble;  // With work that no request waits for.
};

// Until SIGINT, SIGTERM or SIGHUP. `host` must not have the tokens in its environment.
Result<> serve(const task::Host& host, const Settings& settings, const Hooks& hooks);

}  // namespace mayfly::server
