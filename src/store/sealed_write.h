// The writes of one transaction to one task's record, spec and journal. Each keeps the seal in
// step; see seal.h.

#pragma once

#include <span>

#include "model/record/redaction.h"
#include "model/record/task_record.h"
#include "model/spec/layers.h"
#include "store/seal.h"

namespace mayfly::store {

struct SpecSnapshot {
  std::string spec;
  std::string repository;
  Retention retention;
  std::string prefix;
  std::vector<SpecLayer> layers;
};

class SealedWrite {
 public:
  static Result<SealedWrite> of_new(Database& database, const UserKey& key,
                                    const TaskRecord& record, const SpecSnapshot& spec_snapshot);
  static Result<SealedWrite> of(Database& database, const UserKey& key, const std::string& id);

  // For the records and events that follow. It has to outlive this.
  void redact_with(const Redact& redact) { redact_ = &redact; }

  // `expires` is when gc next has work with it.
  Result<> set_record(const TaskRecord& record, int64_t expires);

  // All of them: those that are there already are passed over.
  Result<> set_layers(const std::vector<SpecLayer>& layers);

  Result<> append(std::span<const Event> events);

  // All but the last entry. The journal must be audited first: this removes the evidence.
  Result<> drop_earlier_entries(bool has_passed_audit);

  Result<> finish();

 private:
  SealedWrite(Database& database, const UserKey& key, std::string id, int64_t task)
      : database_(&database), key_(&key), id_(std::move(id)), task_(task) {}

  Result<> insert_layers(const std::vector<SpecLayer>& layers);

  Database* database_;
  const UserKey* key_;
  const Redact* redact_ = nullptr;
  std::string id_;
  int64_t task_;
  Seal seal_;
  bool fits_ = true;  // Nothing that the old seal is about has been found altered.
};

}  // namespace mayfly::store
