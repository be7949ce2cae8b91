// Runs the linked model once, says so, and waits for the end of its input.

#include "ones.h"

#include <unistd.h>

int main() {
  nnc_session *session = createSession(NNC_OPTIONS_INIT);
  run(session);
  char done = '\n';
  return write(STDOUT_FILENO, &done, 1) != 1 || read(STDIN_FILENO, &done, 1);
}
