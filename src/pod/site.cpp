#include "pod/site.h"

#include <unistd.h>

#include <fmt/core.h>

#include "os/wire.h"

namespace mayfly::pod {

Result<Site> Site::open(os::Environment environment) {
  Site site;
  site.posting = TRY(cluster::Posting::from(environment));
  site.work = TRY(os::Dir::open(cluster::mounts::work));
  site.parcel = TRY(site.work.make_dir("parcel"));
  environment["HOME"] = TRY(site.work.make_dir("home")).path();
  environment["MAYFLY_HOME"] = site.work.path("store");
  environment["XDG_CONFIG_HOME"] = cluster::mounts::files;
  site.host = TRY(task::Host::from(std::move(environment), "/"));
  site.host.is_pod = true;
  return site;
}

Result<cluster::Errand> Site::errand() const {
  std::optional<cluster::Errand> read = os::decode<cluster::Errand>(
      TRY(parcel.read_file(cluster::parcel::errand, cluster::max_message_size)));
  if (read) return std::move(*read);
  return fail("cluster.protocol", "the errand cannot be read",
              "Build kubernetes.image from this version.");
}

Result<> set_orders(const Site& site, const os::Dir& task, const store::Orders& orders) {
  using store::Order;
  for (const auto& [order, stands] : {std::pair{Order::stop, orders.stopped},
                                      {Order::cut, orders.cut},
                                      {Order::revoke, orders.revoked},
                                      {Order::freeze, orders.frozen},
                                      {Order::pause, orders.paused}}) {
    TRY(store::set_order(task, order, stands));
  }
  return orders.halted ? site.set(Mark::halted) : Result<>();
}

int exit_status(const Result<>& done) {
  if (done) return 0;
  (void)os::write_all(STDERR_FILENO,
                      fmt::format("mayfly: {}. {}\n", done.error().message, done.error().hint), "");
  return 1;
}

}  // namespace mayfly::pod
