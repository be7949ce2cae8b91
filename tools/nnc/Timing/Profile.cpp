//===- Profile.cpp - Where a run's time goes ------------------------------===//

#include "Timing/Profile.h"
#include "Units.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

Expected<Profile> Profile::measure(const Session &session, Call call,
                                   double seconds) {
  ArrayRef<nnc_profile_entry> entries;
  std::vector<std::vector<double>> samples;
  auto profileOneRun = [&]() -> Error {
    const nnc_profile_entry *first = nullptr;
    size_t count = 0;
    if (Error error = check(nnc_session_set_profiling(session.get(), true)))
      return error;
    if (Error error = call())
      return error;
    if (Error error = check(nnc_session_profile(session.get(), &first, &count)))
      return error;
    entries = {first, count};
    samples.resize(count);
    for (auto [entry, times] : zip(entries, samples))
      times.push_back(entry.nanoseconds * 1e-9);
    return Error::success();
  };
  if (Error error = timeCalls(profileOneRun, seconds).takeError())
    return error;

  Profile profile;
  for (auto [entry, times] : zip(entries, samples))
    if (entry.calls)
      profile.kernels.push_back({entry.name, entry.shapes, quantile(times, 0.5),
                                 static_cast<double>(entry.flops),
                                 static_cast<double>(entry.bytes)});
  if (unsigned threads = session.describe().threads)
    profile.peaks = measurePeaks(std::min(threads, nnc_default_thread_count()));
  return profile;
}

static double perSecond(double amount, const KernelProfile &kernel) {
  return kernel.seconds > 0 ? amount / kernel.seconds : 0;
}

void Profile::print(raw_ostream &os) const {
  KernelProfile total{"total", "", 0, 0, 0};
  for (const KernelProfile &kernel : kernels) {
    total.seconds += kernel.seconds;
    total.flops += kernel.flops;
    total.bytes += kernel.bytes;
  }
  auto printRow = [&](const Twine &index, const KernelProfile &kernel) {
    double flops = perSecond(kernel.flops, kernel);
    double bytes = perSecond(kernel.bytes, kernel);
    os << formatv("{0,4} {1,10:f1} {2,6:p1} {3,9:f1}", index,
                  kernel.seconds * 1e6, perSecond(kernel.seconds, total),
                  flops * 1e-9);
    if (peaks)
      os << formatv(" {0,5:p0}", flops / peaks->flopsPerSecond);
    os << formatv(" {0,8:f1}", bytes * 1e-9);
    if (peaks)
      os << formatv(" {0,5:p0}", bytes / peaks->bytesPerSecond);
    os << "  " << kernel.name << (kernel.shapes.empty() ? "" : "  ")
       << kernel.shapes << "\n";
  };

  os << formatv("   #         us  share   GFLOP/s{0}     GB/s{0}  kernel\n",
                peaks ? "  peak" : "");
  for (auto [index, kernel] : enumerate(kernels))
    printRow(Twine(index), kernel);
  printRow("", total);
  if (peaks)
    os << "Measured peaks: " << formatQuantity(peaks->flopsPerSecond, "FLOP/s")
       << " in fp32, " << formatQuantity(peaks->bytesPerSecond, "B/s")
       << " from memory\n";
}

void Profile::addTo(json::Object &report) const {
  json::Array rows;
  for (const KernelProfile &kernel : kernels)
    rows.push_back(
        json::Object{{"name", kernel.name},
                     {"shapes", kernel.shapes},
                     {"ms", kernel.seconds * 1e3},
                     {"gflops", perSecond(kernel.flops, kernel) * 1e-9},
                     {"gbps", perSecond(kernel.bytes, kernel) * 1e-9}});
  report["kernels"] = std::move(rows);
  if (peaks) {
    report["peak_gflops"] = peaks->flopsPerSecond * 1e-9;
    report["peak_gbps"] = peaks->bytesPerSecond * 1e-9;
  }
}

void Profile::printTrace(raw_ostream &os) const {
  json::Array events;
  double microseconds = 0;
  for (const KernelProfile &kernel : kernels) {
    events.push_back(
        json::Object{{"name", kernel.name},
                     {"ph", "X"},
                     {"pid", 1},
                     {"tid", 1},
                     {"ts", microseconds},
                     {"dur", kernel.seconds * 1e6},
                     {"args", json::Object{{"shapes", kernel.shapes},
                                           {"flops", kernel.flops},
                                           {"bytes", kernel.bytes}}}});
    microseconds += kernel.seconds * 1e6;
  }
  os << json::Value(json::Object{{"traceEvents", std::move(events)}}) << "\n";
}
