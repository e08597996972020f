// What writing and restoring a replica share. See replica.h.

#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "os/text.h"

namespace mayfly::store {

struct ReplicatedTable {
  const char* name;
  const char* select;  // ?1 is the task's number.
  const char* insert;  // ?1 is the task's number, and the selected columns follow.
};

// In the order of insertion. A change to the columns needs a new `replica_format`.
inline constexpr auto replicated_tables = std::to_array<ReplicatedTable>({
    {"tasks", "SELECT id, name, sibling, live, expires, record FROM tasks WHERE number = ?1",
     "INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"},
    {"contracts",
     "SELECT spec, repository, prefix, keep_content, keep_artifacts, keep_events, keep_metrics "
     "FROM contracts WHERE task = ?1",
     "INSERT INTO contracts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"},
    {"layers", "SELECT position, name, directory, home, key, content FROM layers WHERE task = ?1",
     "INSERT INTO layers VALUES (?1, ?2, ?3, ?4, ?5, ?6, CAST(?7 AS BLOB))"},
    {"seals", "SELECT first, last, head, record, contract, key, mac FROM seals WHERE task = ?1",
     "INSERT INTO seals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"},
    {"checkpoints", "SELECT position, document FROM checkpoints WHERE task = ?1",
     "INSERT INTO checkpoints VALUES (?1, ?2, ?3)"},
    // The family is named only so that the primary key is used. A relative may have made the same
    // call since, and then its row stays.
    {"calls",
     "SELECT family, tool, key, digest, task, state, request, content FROM tasks JOIN calls ON "
     "family = coalesce(record ->> '$.family.id', record ->> '$.attempt.group', id) AND task = id "
     "WHERE number = ?1",
     "INSERT OR IGNORE INTO calls VALUES (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)"},
});

// Rows by their table's name. A number is text here, which a STRICT table converts back.
using ReplicaRows = std::map<std::string, std::vector<Strings>>;

inline constexpr std::string_view replica_format = "mayfly-replica-1";

// A journal line is seq, time, type, prev, hash and data. Compact JSON has no tab and no line feed.
inline constexpr char journal_separator = '\t';

}  // namespace mayfly::store
