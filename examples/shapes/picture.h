/* What goes into the shapes model, and what comes out. */

#ifndef PICTURE_H
#define PICTURE_H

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

static void print_shape(const char *path, const float *probabilities) {
  int best = 0;
  for (int i = 1; i < CLASSES; ++i)
    if (probabilities[i] > probabilities[best])
      best = i;
  printf("%s is a %s (%.1f%%)\n", path, labels[best],
         100 * probabilities[best]);
}

#endif
