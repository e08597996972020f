// What a task's supervisor on the user's machine, its liaison, has to do with its pod.
//
// The pod's first process keeps the task. The liaison starts a relay beside it with `kubectl exec`,
// and the two talk over its standard streams. The relay first sends `greeting`. Either side may
// vanish at any time; a new relay then goes on from what the liaison says that it has.
//
// Files travel as a parcel, a folder with these names:
//
//   errand, base.bundle     to the pod
//   outcome, result/        from it: the work as a bundle, and out/
//   memory/                 both ways: all that a resume needs. Only a pod ever reads it

#pragma once

#include "model/event.h"
#include "model/record.h"
#include "os/environment.h"
#include "store/orders.h"

namespace mayfly::cluster {

// The hidden first arguments of the pod's processes. The last returns once its task is halted.
inline constexpr std::string_view keeper_argument = "__pod";
inline constexpr std::string_view relay_argument = "__pod-relay";
inline constexpr std::string_view halt_argument = "__pod-halt";

// Any change to the messages or files of this header needs a new number here.
inline constexpr std::string_view greeting = "mayfly pod 1";

// The relay says something at least this often.
inline constexpr Duration heartbeat = std::chrono::seconds(10);

// For the pod to save or hand over its work when it is deleted.
inline constexpr Duration time_to_leave = std::chrono::seconds(30);

namespace mounts {
inline constexpr const char* work = "/work";
inline constexpr const char* secrets = "/secrets";
inline constexpr const char* halts = "/halts";
inline constexpr const char* claim = "/claim";
inline constexpr const char* files = "/work/files";  // Errand::files.
}  // namespace mounts

namespace parcel {
inline constexpr const char* errand = "errand";
inline constexpr const char* base = "base.bundle";
inline constexpr const char* memory = "memory";
inline constexpr const char* result = "result";
inline constexpr const char* work = "result/work.bundle";
inline constexpr const char* out = "result/out";
inline constexpr const char* undelivered = "result/undelivered";
inline constexpr const char* outcome = "outcome";
}  // namespace parcel

inline constexpr size_t max_message_size = 32 * mebibyte;

// In the pod's Secret, before the name of a variable that is passed on.
inline constexpr std::string_view passed_prefix = "env.";

// In the pod's environment: what is known before any errand.
struct Posting {
  std::string task;
  std::string task_class;
  int64_t run = 0;
  int64_t halts_seen = 0;  // See halts.h.
  Duration start_timeout{};
  Duration hold{};
  int64_t collected = 0;  // The latest run whose outcome the client has.

  os::Environment variables() const;
  static Result<Posting> from(const os::Environment& variables);
};

// The task. It holds no secret.
struct Errand {
  int64_t run = 0;
  std::string spec;  // TOML, without the command.
  Strings command;
  std::map<std::string, std::string> files;  // By their paths beneath mounts::files.
  std::optional<Sibling> attempt;
  store::Orders orders;

  std::string folder;  // The last name of the repository's path.
  std::string prefix;
  std::string boundary;  // As .git/shallow.
  std::string excludes;
  std::string user_name;
  std::string user_email;

  // For a resume.
  std::optional<int64_t> checkpoint;
  std::string message;
  bool accepts_drift = false;

  void fields(auto& visit) {
    visit(run, spec, command, files, attempt, orders, folder, prefix, boundary, excludes, user_name,
          user_email, checkpoint, message, accepts_drift);
  }
};

struct Outcome {
  std::string record;            // JSON; empty if the pod made none.
  std::optional<Error> refusal;  // Why nothing ran. There is then no result.
  int64_t run = 0;

  void fields(auto& visit) { visit(record, refusal, run); }
};

// The liaison's first message.
struct Follow {
  int64_t events = 0;
  uint64_t log = 0;
  bool is_same_pod = false;  // Otherwise the log is a new one, and the journal may be shorter.

  void fields(auto& visit) { visit(events, log, is_same_pod); }
};

// Answered, once they hold, by an Answer with the same number, unless that is zero.
struct Directions {
  int64_t number = 0;
  store::Orders orders;
  Strings stop;  // Empty, or a reason's code and message.

  void fields(auto& visit) { visit(number, orders, stop); }
};

// For the operator's line of the pod's supervisor.
struct Call {
  int64_t number = 0;
  Strings words;

  void fields(auto& visit) { visit(number, words); }
};

struct Answer {
  int64_t number = 0;
  std::string text;
  std::string json;
  std::optional<Error> error;

  void fields(auto& visit) { visit(number, text, json, error); }
};

struct News {
  // Once it is over and all is told, the parcel follows.
  enum class Stage : uint8_t { starting, wants_all, wants_errand, working, over };

  Stage stage = Stage::starting;
  std::string record;  // JSON; empty if it is as before.
  std::vector<JournalEntry> entries;
  Strings checkpoints;  // JSON, of those that the entries tell of.
  std::string log;

  void fields(auto& visit) { visit(stage, record, entries, checkpoints, log); }
};

// The next bytes of a parcel's file.
struct Piece {
  std::string path;
  std::string bytes;
  uint32_t readers = 0;  // The file's S_IRGRP and S_IROTH.

  void fields(auto& visit) { visit(path, bytes, readers); }
};

struct ParcelEnd {};

// The liaison has the parcel on its disk, so the pod may forget it. The relay says the same back.
struct Release {};

using ToPod = std::variant<Follow, Directions, Call, Piece, ParcelEnd, Release>;
using FromPod = std::variant<News, Answer, Piece, ParcelEnd, Release>;

}  // namespace mayfly::cluster
