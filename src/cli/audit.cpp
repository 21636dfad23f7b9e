#include "learnsweep/theory/audit.hpp"
#include "cli/commands.hpp"

#include <array>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/json_values.hpp"
#include "cli/parallel.hpp"
#include "cli/sweep_argument.hpp"
#include "learnsweep/models/exact_mean.hpp"
#include "sweep/for_theory.hpp"

namespace learnsweep::cli {
namespace {

constexpr std::string_view kAuditNote =
    "These verdicts are numerical evidence from the model's own step, and not proof.";

/// Points that differ only in N and the engine, and so share an audit.
struct AuditGroup {
  Point process_keys;
  double horizon;
  std::vector<const Point*> points;
  Audit audit;
};

std::vector<AuditGroup> audit_groups(const Sweep& sweep) {
  std::vector<AuditGroup> groups;
  std::map<std::pair<Point, double>, std::size_t> known;
  for (const Request& request : sweep.requests) {
    Point keys;
    for (const auto& [key, value] : request.point.entries()) {
      if (key != "N" && key != "engine") keys.set(key, value);
    }
    const double horizon = std::min(request.alpha_max, sweep.protocol.alpha.back());
    const auto [place, is_new] = known.try_emplace({keys, horizon}, groups.size());
    if (is_new) groups.push_back({keys, horizon});
    groups[place->second].points.push_back(&request.point);
  }
  return groups;
}

std::vector<MeanAtStep> exact_mean_of(const Catalog& catalog, const Point& point) {
  const Model model = catalog.build(point);
  const auto* known = dynamic_cast<const ExactMean*>(model.process.get());
  return known == nullptr ? std::vector<MeanAtStep>{} : known->exact_mean();
}

nlohmann::ordered_json json_of_verdict(const Verdict& verdict) {
  nlohmann::ordered_json json{{"holds", nullptr}, {"explanation", verdict.explanation}};
  if (verdict.holds) json["holds"] = *verdict.holds;
  for (const auto& [name, values] : verdict.evidence) json[name] = values;
  return json;
}

std::string audit_json(const Catalog& catalog, const Sweep& sweep,
                       const std::vector<AuditGroup>& groups) {
  constexpr std::array kConvergenceNames{"mean-square", "in-probability", "no-guarantee"};
  std::vector<nlohmann::ordered_json> points;
  std::map<const Point*, const Audit*> audits;
  for (const AuditGroup& group : groups) {
    for (const Point* point : group.points) audits[point] = &group.audit;
  }
  for (const Request& request : sweep.requests) {
    const Audit& audit = *audits.at(&request.point);
    nlohmann::ordered_json& json = points.emplace_back();
    json["keys"] = json_of_point(request.point);
    json["lipschitz"] = json_of_verdict(audit.lipschitz);
    json["drift"] = json_of_verdict(audit.drift);
    json["growth"] = json_of_verdict(audit.growth);
    json["convergence"] = kConvergenceNames.at(static_cast<std::size_t>(audit.convergence));
    json["conclusion"] = audit.conclusion;
    for (const MeanAtStep& mean : exact_mean_of(catalog, request.point)) {
      json["exact_mean"]["step"].push_back(mean.step);
      json["exact_mean"]["log10_mean_q"].push_back(mean.log10_mean);
      json["exact_mean"]["log10_lower_bound_q"].push_back(mean.log10_lower_bound);
    }
  }
  return nlohmann::ordered_json{{"points", points}, {"note", kAuditNote}}.dump(2) + '\n';
}

std::string verdict_text(std::string_view title, const Verdict& verdict) {
  std::string_view word = "not judged";
  if (verdict.holds) word = *verdict.holds ? "holds" : "VIOLATED";
  return fmt::format("  {:<14} {:<11} {}\n", title, word, verdict.explanation);
}

/// The exact values, and the bound once it has passed 1.
std::string exact_mean_text(const Point& point, const std::vector<MeanAtStep>& means) {
  if (means.empty()) return "";
  std::string text =
      fmt::format("  log10 of the ensemble mean of q at N = {}:\n", point.number("N"));
  for (const MeanAtStep& mean : means) {
    if (!std::isnan(mean.log10_mean)) {
      text += fmt::format("    step {:>3}  exactly  {:.8g}\n", mean.step, mean.log10_mean);
    } else if (mean.log10_lower_bound > 1) {
      text += fmt::format("    step {:>3}  at least {:.4g}\n", mean.step, mean.log10_lower_bound);
    }
  }
  return text;
}

std::string audit_text(const Catalog& catalog, const std::vector<AuditGroup>& groups) {
  std::string text;
  for (const auto& [keys, horizon, points, audit] : groups) {
    text += fmt::format("{}, up to alpha = {}\n", keys.describe(), horizon);
    text += verdict_text("(a) Lipschitz", audit.lipschitz) +
            verdict_text("(b) drift", audit.drift) + verdict_text("(c) growth", audit.growth) +
            "  " + audit.conclusion + '\n';
    for (const Point* point : points)
      text += exact_mean_text(*point, exact_mean_of(catalog, *point));
    text += '\n';
  }
  return fmt::format("{}{}\n", text, kAuditNote);
}

int print_audit(const Catalog& catalog, const Arguments& arguments) {
  const Sweep sweep =
      read_sweep_for_theory(catalog, arguments.value("SWEEP").value_or(""), arguments.all("--set"));
  std::vector<AuditGroup> groups = audit_groups(sweep);
  for_each_index(
      groups.size(),
      [&](std::size_t i) {
        groups[i].audit =
            audit(catalog, *groups[i].points[0], groups[i].horizon, sweep.protocol.seed);
      },
      "audits");
  print_result(arguments.has("--json") ? audit_json(catalog, sweep, groups)
                                       : audit_text(catalog, groups));
  return 0;
}

}  // namespace

Command audit_command() {
  return {
      .name = "audit",
      .summary = "Test the conditions for self-averaging",
      .details =
          "Tests Reents and Urbanczik's conditions for each point, up to its last recording time:\n"
          "(a) the flow is Lipschitz along the trajectory; (b) the mean increment tends to the "
          "flow;\n"
          "(c) the increment has a second moment, which grows no faster than |Q|^2.\n"
          "The verdicts are numerical evidence, and not proof. Exits 0 whatever they are.\n\n"
          "Example:\n  learnsweep audit sweep.yaml --json > audit.json",
      .options =
          sweep_options({{Option::Kind::flag, "--json", "Print JSON, with all the numbers"}}),
      .run = print_audit};
}

}  // namespace learnsweep::cli
