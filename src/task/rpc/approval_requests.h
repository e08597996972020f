// Requests for approval, as they stand in a task's record and journal and as a person reads them.
// Pending requests are stored in the record. Answering one removes it in the same transaction, so
// it cannot be used twice.

#pragma once

#include <utility>
#include <vector>

#include "model/record/event.h"
#include "model/record/task_record.h"
#include "os/error.h"

namespace mayfly::task {

inline constexpr size_t max_petition_data_size = 80 * 1024;

// A person gives only the first two.
enum class Ruling { approved, denied, expired, withdrawn };
constexpr auto names_of(Ruling) {
  return name_list("approved", "denied", "expired", "withdrawn");
}

struct Decision {
  Ruling ruling = Ruling::denied;
  std::string reason;
  std::string by;  // The person, and how they answered. Empty if nobody did.

  void fields(auto& visit) { visit(ruling, reason, by); }
};

// The user that this process runs as, for Decision::by.
std::string this_person(std::string_view how);

// Adds it to the record, with its texts cut to their limits. Without a timeout it waits for good.
const ApprovalRequest& add_request(TaskRecord& record, ApprovalDetails details,
                                   std::optional<Duration> timeout);
Event requested_event(const ApprovalRequest& request);

// Null unless it waits.
const ApprovalRequest* find_request(const TaskRecord& record, std::string_view id);

// Takes it out of the record, where it has to be. Returns what to journal.
Event settle_request(TaskRecord& record, const std::string& id, const Decision& decision);

// For a task whose supervisor has died: withdraws all but its proposals.
std::vector<Event> lapse_requests(TaskRecord& record);

// Labels and lines, safe for a terminal.
std::vector<std::pair<std::string, std::string>> request_lines(const ApprovalRequest& request);

}  // namespace mayfly::task
