//===- Bench.cpp - nnc bench ----------------------------------------------===//

#include "Commands/Commands.h"
#include "Inputs.h"
#include "Timing/Profile.h"
#include "Units.h"

#include "nnc/Driver/Files.h"
#include "nnc/Driver/Sources.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;
using namespace nnc;
using namespace nnc::tool;

static Error copyIntoSession(const Workload &work) {
  for (auto [index, input] : enumerate(work.inputs)) {
    void *data = nullptr;
    if (Error error = check(nnc_session_input_buffer(
            work.session.get(), index, input.shape.data(), input.shape.size(),
            &data)))
      return error;
    copy(input.bytes, static_cast<char *>(data));
  }
  return Error::success();
}

static void printReport(const Arguments &args, const nnc_session_info &info,
                        const std::vector<double> &times,
                        const std::optional<Profile> &profile) {
  double median = quantile(times, 0.5) * 1e3, least = quantile(times, 0) * 1e3,
         p99 = quantile(times, 0.99) * 1e3;
  if (args.has(OPT_json)) {
    json::Object report{{"median_ms", median},    {"min_ms", least},
                        {"p99_ms", p99},          {"runs", times.size()},
                        {"device", info.device},  {"variant", info.variant},
                        {"threads", info.threads}};
    if (args.has(OPT_profile))
      profile->addTo(report);
    outs() << formatv("{0:2}\n", json::Value(std::move(report)));
    return;
  }
  if (args.has(OPT_profile))
    profile->print(outs());
  outs() << format("median %.4g ms, min %.4g ms, p99 %.4g ms", median, least,
                   p99)
         << formatv(" ({0} runs on {1}, {2})\n", times.size(),
                    info.threads ? formatCount(info.threads, "thread")
                                 : info.device,
                    info.variant);
}

Error tool::benchCommand(const Arguments &args) {
  double seconds = args.getPositive(OPT_seconds).value_or(1);
  if (Error error =
          checkIsNoSource(args.get(OPT_trace), args.get(OPT_INPUT).str()))
    return error;
  Expected<Workload> work = Workload::load(args, MissingInputs::Generate);
  if (!work)
    return work.takeError();
  // The first run gives the outputs' sizes, and then the memory for them.
  auto results = work->session.run(work->inputs);
  if (!results)
    return results.takeError();
  SmallVector<nnc_tensor> inputs = map_to_vector(work->inputs, viewOf);
  SmallVector<nnc_buffer> outputs =
      map_to_vector(*results, [](HostTensor &result) {
        return nnc_buffer{result.bytes.data(), result.bytes.size()};
      });

  bool mapped = args.has(OPT_mapped);
  if (mapped)
    if (Error error = copyIntoSession(*work))
      return error;
  auto run = [&](const nnc_buffer *buffers) {
    return nnc_session_run(work->session.get(),
                           mapped ? nullptr : inputs.data(), inputs.size(),
                           buffers, outputs.size());
  };
  const nnc_buffer *buffers = mapped ? nullptr : outputs.data();
  auto call = [&] {
    nnc_status status = run(buffers);
    // Outputs whose sizes are random stay in the session from then on.
    if (status == NNC_OUTPUT_TOO_SMALL)
      status = run(buffers = nullptr);
    return check(status);
  };
  if (Error error = timeCalls(call, seconds / 5).takeError())
    return error;
  Expected<std::vector<double>> times = timeCalls(call, seconds);
  if (!times)
    return times.takeError();

  std::optional<Profile> profile;
  if (args.has(OPT_profile) || args.has(OPT_trace))
    if (Error error =
            Profile::measure(work->session, call, seconds).moveInto(profile))
      return error;
  printReport(args, work->session.describe(), *times, profile);
  if (!args.has(OPT_trace))
    return Error::success();
  return writeOutput(args.get(OPT_trace), [&](raw_ostream &os) {
    profile->printTrace(os);
    return Error::success();
  });
}
