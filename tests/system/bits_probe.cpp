// Simulates the points of a text file, and prints digests of their bits. It needs no layer after
// `engines`, so it can be built for another processor. Each line of the file is
//
//   NAME <tab> REPLICAS <tab> ALPHA <tab> KEY=VALUE <tab> ...
//
// where a value that is text begins with a quotation mark.
#include <bit>
#include <cmath>
#include <ctime>
#include <fstream>
#include <iostream>
#include <sstream>

#include "learnsweep/engines/simulate.hpp"

namespace learnsweep {
namespace {

struct BitDigest {
  /// Processors give a new NaN either sign.
  void add(std::span<const double> numbers) {
    for (const double x : numbers) {
      value = (value ^ (std::isnan(x) ? 1 : std::bit_cast<std::uint64_t>(x))) * 0x9e3779b97f4a7c15;
      value ^= value >> 32;
      if (std::isfinite(x)) size += std::log1p(std::abs(x));
    }
  }

  std::uint64_t value = 1;
  double size = 0;  ///< for comparing to within rounding
};

Point point_in(std::istream& fields) {
  Point point;
  for (std::string key, value; std::getline(fields >> std::ws, key, '=');) {
    std::getline(fields, value, '\t');
    point.set(key, value.starts_with('"') ? Value(value.substr(1)) : Value(std::stod(value)));
  }
  return point;
}

void print_digests(const Setup& setup, std::size_t replicas) {
  std::vector<Trajectory> trajectories(replicas);
  std::vector<Assignment> assignments;
  for (Trajectory& trajectory : trajectories) {
    trajectory.replica = assignments.size();
    assignments.push_back({&setup, &trajectory});
  }
  Monitor monitor;
  simulate(assignments, monitor, {.keep_full_state = true});
  BitDigest states;
  BitDigest recordings;
  std::size_t done = 0;
  for (const Trajectory& trajectory : trajectories) {
    done += trajectory.status == Status::done ? 1 : 0;
    states.add(trajectory.state);
    for (const auto& column : trajectory.values) recordings.add(column);
  }
  std::cout << "done=" << done << " states=" << states.value << " recordings=" << recordings.value
            << " size=" << std::hexfloat << recordings.size;
}

void probe_line(const Catalog& catalog, const std::string& line) {
  std::istringstream fields(line);
  std::string name;
  std::size_t replicas = 0;
  double alpha = 0;
  fields >> name >> replicas >> alpha;
  std::cout << "point " << name << ' ';
  const std::clock_t start = std::clock();
  try {
    print_digests({catalog, {.alpha = {0, alpha / 3, alpha}}, {point_in(fields)}}, replicas);
  } catch (const std::exception& error) {
    std::cout << "refused: " << error.what();
  }
  std::cout << " microseconds=" << std::clock() - start << '\n' << std::flush;
}

}  // namespace
}  // namespace learnsweep

int main(int argc, char** argv) {
  std::ifstream points(argc == 2 ? argv[1] : "");
  if (!points) {
    std::cerr << "Usage: bits_probe POINTS\n";
    return 2;
  }
  const learnsweep::Catalog catalog = learnsweep::standard_catalog();
  for (std::string line; std::getline(points, line);) learnsweep::probe_line(catalog, line);
}
