#include "workspace/facts.h"

#include <unistd.h>

#include <fmt/core.h>

#include "model/units.h"
#include "os/digest.h"
#include "os/path.h"
#include "os/tree.h"

namespace mayfly::workspace {
namespace {

Result<uint64_t> size_of_layer(const os::Dir& folder) {
  uint64_t size = 0;
  for (const std::string& name : TRY(folder.list())) {
    struct stat found{};
    if (::fstatat(folder.fd(), name.c_str(), &found, AT_SYMLINK_NOFOLLOW) < 0) continue;
    size += static_cast<uint64_t>(found.st_blocks) * 512;
    if (S_ISDIR(found.st_mode)) size += TRY(size_of_layer(TRY(folder.open_dir(name))));
  }
  return size;
}

}  // namespace

Result<Facts> read_facts(const os::Dir& cache, const std::string& layer) {
  const std::string text = TRY(cache.read_file(layer + "/facts", 256 * mebibyte));
  Facts facts;
  for (const std::string_view line : split(text, '\n')) facts.emplace(cut(line, ' '));
  return facts;
}

std::string list_value(const Strings& items) {
  std::string list;
  for (const std::string& item : items) list += item + '\0';
  return os::to_hex(list);
}

Strings list_in(std::string_view value) {
  const std::string list = os::from_hex(value).value_or("");
  const auto items = split(list, '\0');
  return {items.begin(), items.end()};
}

void put_gaps(Facts& facts, const Gaps& gaps, const std::string& checkout) {
  facts["notes"] = list_value(gaps.notes);
  facts["awaited"] = list_value(gaps.awaited);
  facts["checkout"] = os::to_hex(checkout);
}

Gaps gaps_in(Facts& facts) {
  return {list_in(facts["notes"]), list_in(facts["awaited"])};
}

Result<> publish(const os::Dir& family, const std::string& name,
                 const std::function<Result<Facts>(const os::Dir& folder)>& fill) {
  os::TemporaryDir folder = TRY(os::TemporaryDir::create(family, unfinished_prefix));
  Facts facts = TRY(fill(*folder));
  facts["size"] = std::to_string(TRY(size_of_layer(*folder)));
  std::string text;
  for (const auto& [key, value] : facts) text += fmt::format("{} {}\n", key, value);
  TRY(folder->write_file("facts", text));
  TRY(os::sync_tree(*folder));
  TRY(folder.rename_to(name));
  TRY(checked(::fsync(family.fd()), "sync", family.path()));
  return {};
}

Result<Edition> current_edition(const os::Dir& cache, const std::string& name,
                                const std::string& checkout) {
  std::string edition = name;
  while (cache.contains(edition)) {
    Facts facts = TRY(read_facts(cache, edition));
    const Strings then = list_in(facts["awaited"]);
    const Strings now = watched_again(then);
    if (then.empty() || (now == then && facts["checkout"] == os::to_hex(checkout)))
      return Edition{std::move(edition), std::move(facts)};
    const std::string traits = std::string(os::name_of(edition)) + checkout + list_value(now);
    edition = fmt::format("{}-{:.16}", name, os::sha256(traits));
  }
  return Edition{std::move(edition), std::nullopt};
}

}  // namespace mayfly::workspace
