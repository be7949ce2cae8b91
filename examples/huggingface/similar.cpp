// Prints how close in meaning each sentence is to the first, from -1 to 1.

#include "encoder.h"
#include "lines.h"

#include <nnc/runtime.hpp>

#include <iostream>
#include <map>
#include <numeric>
#include <regex>

using Vocabulary = std::map<std::string, int64_t>;

// BERT's WordPiece, for ASCII text: each word becomes its longest known pieces.
static std::vector<int64_t> tokenize(std::string text,
                                     const Vocabulary &vocabulary) {
  for (char &c : text)
    c = std::tolower(c, std::locale::classic());
  std::vector<int64_t> ids{vocabulary.at("[CLS]")};
  const std::regex word("[a-z0-9]+|[[:punct:]]");
  for (std::sregex_iterator match(text.begin(), text.end(), word), end;
       match != end; ++match) {
    // Every single character is a piece, so this ends.
    for (std::string rest = match->str(); rest != "##";) {
      size_t length = rest.size();
      while (!vocabulary.contains(rest.substr(0, length)))
        --length;
      ids.push_back(vocabulary.at(rest.substr(0, length)));
      rest = "##" + rest.substr(length);
    }
  }
  ids.push_back(vocabulary.at("[SEP]"));
  return ids;
}

int main(int argc, char **argv) try {
  Vocabulary vocabulary;
  for (const std::string &piece : readLines("vocabulary.txt"))
    vocabulary.emplace(piece, vocabulary.size());

  nnc::Session session(encoder_model());
  std::vector<float> first;
  for (const char *sentence : std::span(argv + 1, argc - 1)) {
    std::vector<int64_t> ids = tokenize(sentence, vocabulary);
    std::vector<int64_t> mask(ids.size(), 1);
    int64_t length = std::ssize(ids);
    session.run(nnc::Input(ids, {1, length}), nnc::Input(mask, {1, length}));

    std::span meaning = session.output<float>();
    if (first.empty())
      first.assign(meaning.begin(), meaning.end());
    std::cout << std::fixed
              << std::inner_product(first.begin(), first.end(), meaning.begin(),
                                    0.0)
              << "  " << sentence << "\n";
  }
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
