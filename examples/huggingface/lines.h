#ifndef LINES_H
#define LINES_H

#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

inline std::vector<std::string> readLines(const std::string &path) {
  std::ifstream file(path);
  if (!file)
    throw std::runtime_error("cannot open " + path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);)
    lines.push_back(line);
  return lines;
}

#endif
