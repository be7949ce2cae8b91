/* Names the shape in a 64x64 picture.
 *
 *   nnc compile shapes.onnx
 *   gcc classify.c shapes.o $(nnc config --cflags --libs) -lstb -o classify
 *   ./classify star.png
 */

#include "shapes.h"

#include <stb/stb_image.h>
#include <stdio.h>

enum { SIDE = 64, AREA = SIDE * SIDE, CHANNELS = 3, CLASSES = 4 };

static const char *const labels[CLASSES] = {"circle", "square", "triangle",
                                            "star"};

/* The model takes planes of red, green and blue, from 0 to 1. */
static int read_picture(const char *path, float *planes) {
  int width = 0, height = 0, stored = 0;
  unsigned char *pixels = stbi_load(path, &width, &height, &stored, CHANNELS);
  int fits = pixels && width == SIDE && height == SIDE;
  for (int i = 0; fits && i < AREA * CHANNELS; ++i)
    planes[i % CHANNELS * AREA + i / CHANNELS] = pixels[i] / 255.0f;
  if (!fits)
    fprintf(stderr, "%s: %s\n", path,
            pixels ? "the picture must be 64x64" : stbi_failure_reason());
  stbi_image_free(pixels);
  return fits;
}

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

  int best = 0;
  for (int i = 1; i < CLASSES; ++i)
    if (probabilities[i] > probabilities[best])
      best = i;
  printf("%s is a %s (%.1f%%)\n", argv[1], labels[best],
         100 * probabilities[best]);
  return 0;
}
