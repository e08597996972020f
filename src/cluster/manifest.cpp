#include "cluster/manifest.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "model/version.h"
#include "os/base64.h"

namespace mayfly::cluster {
namespace {

constexpr int pod_user = 1000;
constexpr int most_replacements = 5;
constexpr int seconds_on_a_lost_node = 60;
constexpr int seconds_after_the_end = 600;

// For the supervisor, its gateway and git; for the base and its bundle.
constexpr uint64_t own_memory = 512 * mebibyte;
constexpr uint64_t own_disk = 8 * gibibyte;

int64_t whole_seconds(Duration time) {
  return std::chrono::ceil<std::chrono::seconds>(time).count();
}

Json labels_of(const JobPlan& plan) {
  return {{"app.kubernetes.io/managed-by", "mayfly"},
          {"mayfly/client", plan.client},
          {"mayfly/task", plan.pod_config.task},
          {"mayfly/job", plan.name()}};
}

// The pod's supervisor keeps the budgets, and holds the work at each. The limits lie above them.
Json resources_for(const BudgetSpec& budget) {
  const double cores =
      static_cast<double>(budget.cpu.count()) / static_cast<double>(budget.time.count());
  const auto mebibytes = [](uint64_t bytes) { return fmt::format("{}Mi", (bytes / mebibyte) + 1); };
  return {{"requests",
           {{"cpu", fmt::format("{:.0f}m", std::clamp(cores, 0.01, 2.0) * 1000)},
            {"memory", mebibytes(budget.memory / 4)},
            {"ephemeral-storage", mebibytes(budget.disk / 10)}}},
          {"limits",
           {{"memory", mebibytes(budget.memory + own_memory)},
            {"ephemeral-storage", mebibytes((3 * budget.disk) + own_disk)}}}};
}

Json container_for(const JobPlan& plan) {
  const KubernetesSpec& settings = plan.spec.kubernetes;
  Json container{{"name", "task"},
                 {"image", image_for(settings)},
                 {"command", Strings{"mayfly", std::string(pod_argument)}},
                 {"resources", resources_for(plan.spec.budget)},
                 {"terminationMessagePolicy", "FallbackToLogsOnError"},
                 {"securityContext",
                  {{"allowPrivilegeEscalation", false},
                   {"readOnlyRootFilesystem", true},
                   {"capabilities", {{"drop", Strings{"ALL"}}}}}}};
  if (settings.user_namespace) container["securityContext"]["procMount"] = "Unmasked";
  for (const auto& [name, value] : plan.pod_config.variables()) {
    container["env"].push_back({{"name", name}, {"value", value}});
  }
  return container;
}

void add_volumes(const JobPlan& plan, Json& pod) {
  Json& mounted = pod["containers"][0]["volumeMounts"];
  const auto add = [&](const char* path, const char* kind, Json source) {
    const std::string name = std::string(path).substr(1);
    pod["volumes"].push_back({{"name", name}, {kind, std::move(source)}});
    mounted.push_back({{"name", name}, {"mountPath", path}});
  };
  add(mounts::work, "emptyDir", Json::object());
  add("/tmp", "emptyDir", Json::object());
  add(mounts::halts, "configMap", {{"name", halts_name}, {"optional", true}});
  if (plan.has_secrets) {
    add(mounts::secrets, "secret", {{"secretName", plan.name()}, {"defaultMode", 0440}});
  }
  if (const std::string& claim = plan.spec.kubernetes.volume_claim; !claim.empty()) {
    add(mounts::claim, "persistentVolumeClaim", {{"claimName", claim}});
    mounted.back()["subPath"] = plan.pod_config.task;  // No other task's is in reach.
  }
}

Json pod_for(const JobPlan& plan) {
  const KubernetesSpec& settings = plan.spec.kubernetes;
  // A runtime's default profile forbids user namespaces. The workbench has a filter of its own.
  const Json seccomp =
      settings.seccomp_profile.empty()
          ? Json{{"type", "Unconfined"}}
          : Json{{"type", "Localhost"}, {"localhostProfile", settings.seccomp_profile}};
  Json pod{{"restartPolicy", "Never"},
           {"automountServiceAccountToken", false},
           {"enableServiceLinks", false},
           {"terminationGracePeriodSeconds", whole_seconds(time_to_leave)},
           {"securityContext",
            {{"runAsNonRoot", true},
             {"runAsUser", pod_user},
             {"runAsGroup", pod_user},
             {"fsGroup", pod_user},
             {"fsGroupChangePolicy", "OnRootMismatch"},
             {"seccompProfile", seccomp}}},
           {"containers", Json::array({container_for(plan)})}};
  add_volumes(plan, pod);
  if (settings.user_namespace) pod["hostUsers"] = false;
  if (!settings.runtime_class.empty()) pod["runtimeClassName"] = settings.runtime_class;
  if (settings.volume_claim.empty()) return pod;
  for (const char* key : {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}) {
    pod["tolerations"].push_back({{"key", key},
                                  {"operator", "Exists"},
                                  {"effect", "NoExecute"},
                                  {"tolerationSeconds", seconds_on_a_lost_node}});
  }
  return pod;
}

}  // namespace

std::string JobPlan::name() const {
  return fmt::format("mayfly-{}-{}", pod_config.task, pod_config.run);
}

// The set-up has as much time as the command. A check runs on the base, and up to five times for
// each attempt.
Duration JobPlan::lifetime() const {
  Duration checking{};
  for (const CheckSpec& check : spec.checks) checking += check.timeout;
  const int64_t attempts = spec.agent.preset.empty() ? 1 : 1 + spec.agent.retries;
  return pod_config.start_timeout + spec.budget.time * (spec.setup.run.empty() ? 1 : 2) +
         checking * (1 + (5 * attempts)) + pod_config.hold;
}

std::string image_for(const KubernetesSpec& spec) {
  return spec.image.empty() ? fmt::format("localhost/mayfly:{}", mayfly_version) : spec.image;
}

Json job_manifest(const JobPlan& plan) {
  // Without a claim, another pod would begin again and repeat the task's effects.
  const bool is_replaced = !plan.spec.kubernetes.volume_claim.empty();
  const Json about{{"labels", labels_of(plan)},
                   {"annotations",
                    {{"mayfly/class", plan.pod_config.task_class},
                     {"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"}}}};
  return {{"apiVersion", "batch/v1"},
          {"kind", "Job"},
          {"metadata", {{"name", plan.name()}, {"labels", labels_of(plan)}}},
          {"spec",
           {{"backoffLimit", is_replaced ? most_replacements : 0},
            {"activeDeadlineSeconds", whole_seconds(plan.lifetime())},
            {"ttlSecondsAfterFinished", seconds_after_the_end},
            {"template", {{"metadata", about}, {"spec", pod_for(plan)}}}}}};
}

Json secret_manifest(const JobPlan& plan, const std::string& job_uid, const SecretValues& values) {
  const Json owner{
      {"apiVersion", "batch/v1"}, {"kind", "Job"}, {"name", plan.name()}, {"uid", job_uid}};
  Json secret{{"apiVersion", "v1"},
              {"kind", "Secret"},
              {"immutable", true},
              {"metadata",
               {{"name", plan.name()},
                {"labels", labels_of(plan)},
                {"ownerReferences", Json::array({owner})}}}};
  for (const auto& [name, value] : values) secret["data"][name] = to_base64(value);
  return secret;
}

}  // namespace mayfly::cluster
