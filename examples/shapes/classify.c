/* Names the shape in a 64x64 picture.
 *
 *   nnc compile shapes.onnx
 *   gcc classify.c shapes.o $(nnc config --cflags --libs) -lstb -o classify
 *   ./classify star.png
 */

#include "picture.h"
#include "shapes.h"

int main(int argc, char **argv) {
  float picture[CHANNELS * AREA], probabilities[CLASSES];
  if (argc != 2) {
    fprintf(stderr, "usage: %s PICTURE\n", argv[0]);
    return 2;
  }
  if (!read_picture(argv[1], picture))
    return 1;

  nnc_session *session;
  nnc_status status = nnc_session_create(shapes_model(), NULL, &session);
  if (status == NNC_OK)
    status = shapes_run(session, picture, probabilities);
  nnc_session_destroy(session);
  if (status != NNC_OK) {
    fprintf(stderr, "%s\n", nnc_last_error());
    return 1;
  }

  print_shape(argv[1], probabilities);
  return 0;
}
