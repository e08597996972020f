#include "review/secrets_gate.h"

#include <map>

#include <fmt/core.h>

#include "os/digest.h"

namespace mayfly::review {
namespace {

constexpr size_t min_unguessable_size = 12;

// The same however a key is quoted or broken into lines.
std::string digest_of(const Sighting& sighting) {
  std::string secret;
  for (const std::string_view part : sighting.parts) secret += part;
  std::erase_if(secret, [](char c) { return c == '\\' || c == '\r' || c == '\n'; });
  return os::sha256(secret);
}

// Hands on the content, and of UTF-16 also its ASCII.
void each_reading(std::string_view content, const std::function<void(std::string_view)>& read) {
  read(content);
  const bool is_big_endian = content.starts_with("\xFE\xFF");
  if (!is_big_endian && !content.starts_with("\xFF\xFE")) return;
  std::string narrow;
  for (size_t at = 2; at + 1 < content.size(); at += 2) {
    const char high = content[is_big_endian ? at : at + 1];
    narrow += high == '\0' ? content[is_big_endian ? at + 1 : at] : '?';
  }
  read(narrow);
}

}  // namespace

void SecretsGate::inspect(const Piece& piece, std::string_view content) {
  if (piece.is_new_name) search(piece, piece.path, true);
  if (piece.is_in_base) return;
  each_reading(content, [&](std::string_view text) { search(piece, text, false); });
}

void SecretsGate::search(const Piece& piece, std::string_view text, bool is_name) {
  LineCounter lines(text);
  std::map<const char*, const char*> own_starts;  // By their ends.
  finder_.scan(text, [&](const Sighting& sighting) {
    // A task's own value may have a known format too. It is reported once, with no excuse to copy.
    const std::string_view part = sighting.parts.front();
    const auto own = own_starts.lower_bound(part.end());
    if (own != own_starts.end() && own->second < part.end()) return;
    if (sighting.rule == own_secret_rule || sighting.rule == placeholder_rule)
      own_starts[part.end()] = part.begin();
    Finding finding = piece.finding(
        sighting.rule, fmt::format("holds {}{}", sighting.what, is_name ? " in its name" : ""));
    if (!is_name && piece.kind != Piece::Kind::commit) finding.line = lines.line_of(part);
    suspects_.add(std::move(finding), sighting.rule == placeholder_rule ? "" : digest_of(sighting),
                  sighting.parts.size() == 1 && part.size() < min_unguessable_size);
  });
}

Result<GateResult> SecretsGate::finish(const Work& work, const Sources& sources) && {
  TRY(suspects_.clear_by_base(work, sources, [&](std::string_view content, const auto& found) {
    each_reading(content, [&](std::string_view text) {
      finder_.scan(text, [&](const Sighting& sighting) { found(digest_of(sighting)); });
    });
  }));
  return std::move(suspects_).verdict("secrets");
}

}  // namespace mayfly::review
