// Between directions and the faces of a cubemap, which are +x, -x, +y, -y, +z and -z.
#pragma once

#include <math.h>

#include "backend/command.h"

// The directions in which a face's x and y grow, and that of its middle.
static const int8_t CUBE_AXES[CUBE_FACES][3][3] = {
    {{0, 0, -1}, {0, -1, 0}, {1, 0, 0}}, {{0, 0, 1}, {0, -1, 0}, {-1, 0, 0}},
    {{1, 0, 0}, {0, 0, 1}, {0, 1, 0}},   {{1, 0, 0}, {0, 0, -1}, {0, -1, 0}},
    {{1, 0, 0}, {0, -1, 0}, {0, 0, 1}},  {{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};

static inline double cube_along(int face, int axis, const double v[3]) {
  const int8_t *unit = CUBE_AXES[face][axis];
  return unit[0] * v[0] + unit[1] * v[1] + unit[2] * v[2];
}

// A tie goes to the later axis.
static inline int cube_face(const double direction[3]) {
  int axis = fabs(direction[1]) >= fabs(direction[0]);
  if (fabs(direction[2]) >= fabs(direction[axis])) axis = 2;
  return 2 * axis + (direction[axis] < 0);
}

// Replaces a direction with its x and y on the face, from 0 to 1.
static inline void cube_project(int face, double point[3]) {
  double depth = cube_along(face, 2, point), x = cube_along(face, 0, point), y = cube_along(face, 1, point);
  point[0] = (x / depth + 1) / 2;
  point[1] = (y / depth + 1) / 2;
  point[2] = 0;
}

// Replaces a change of the direction with the change of its place. The next faces are unfolded into this
// one's plane.
static inline void cube_project_gradient(int face, const double direction[3], double gradient[3]) {
  double moved[3], found[2];
  for (int i = 0; i < 3; i++) moved[i] = direction[i] + gradient[i];
  double depth = cube_along(cube_face(moved), 2, moved), beyond = 1 - cube_along(face, 2, moved) / depth;
  for (int i = 0; i < 2; i++) found[i] = cube_along(face, i, moved) / depth;
  int outward = fabs(found[1]) > fabs(found[0]);
  found[outward] += copysign(beyond, found[outward]);
  for (int i = 0; i < 2; i++)
    gradient[i] = (found[i] - cube_along(face, i, direction) / cube_along(face, 2, direction)) / 2;
  gradient[2] = 0;
}

// Moves x, y and slice from just past one edge of a face to the texel that lies there on the next face.
static inline void cube_cross_edge(int64_t at[3], int64_t width) {
  int face = (int)(at[2] % CUBE_FACES);
  double point[3];
  for (int i = 0; i < 3; i++)
    point[i] = (double)(CUBE_AXES[face][0][i] * (2 * at[0] + 1 - width) +
                        CUBE_AXES[face][1][i] * (2 * at[1] + 1 - width) + CUBE_AXES[face][2][i] * width);
  int next = cube_face(point);
  cube_project(next, point);
  for (int i = 0; i < 2; i++) at[i] = min64((int64_t)(point[i] * (double)width), width - 1);
  at[2] += next - face;
}
