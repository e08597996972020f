// From what the user asked for to a task that may run: the spec from all its layers, checked
// against the host. Nothing is started and nothing is stored.

#pragma once

#include <string>
#include <vector>

#include "model/spec_text.h"
#include "store/store.h"
#include "task/equipment.h"
#include "task/host.h"
#include "workspace/repository.h"

namespace mayfly::task {

struct Flag {
  std::string name;  // As typed, for messages.
  std::string key;
  Strings values;
};

// The key of a flag that takes the command or agent out of the spec.
inline constexpr const char* driven_key = "agent.driven";

struct Request {
  std::string spec_file;  // Empty: mayfly.toml at the repository's root, if there is one.
  std::vector<Flag> flags;
  Argv command;
};

// What a spec inside the repository asks for beyond the user's own settings.
struct TrustQuestion {
  std::string file;
  std::vector<Grant> grants;
  std::string digest;
};

struct Proposal {
  workspace::Repository repository;
  Spec spec;
  std::vector<SpecLayer> layers;
  Strings spec_files;
  TrustQuestion trust;
  Equipment equipment;  // Empty until admitted.
};

Result<Proposal> propose(const Host& host, const Request& request);

// With the user's config alone, and no repository.
Result<Proposal> propose_by_config(const Host& host);

SpecLayer layer_of(const Host& host, const Flag& flag);

// A layer with the prices in the user's config that `spec` lacks, if there are any.
Result<std::optional<SpecLayer>> newer_prices(const Host& host, const Spec& spec);

// The spec of a proposal with these layers.
Result<Spec> compose_spec(const std::vector<SpecLayer>& layers);

// By `mayfly trust`, or by `digest` from the command line. True if there is nothing to trust.
Result<bool> is_trusted(store::Store& store, const Proposal& proposal, const std::string& digest);
Failure untrusted(const Proposal& proposal, const std::string& digest);

// Equips the proposal, and refuses what cannot or must not run. Returns the commit that
// workspace.ref names.
Result<workspace::Oid> admit(const Host& host, Proposal& proposal, bool has_terminal = false);

// The same for a task that has its base and its image already.
Result<> admit_spec(const Host& host, Proposal& proposal, bool has_terminal);

}  // namespace mayfly::task
