/* The words for public enumerations, indexed by value. Each table ends in NULL. */
#ifndef TARN_BASE_NAMES_H
#define TARN_BASE_NAMES_H

constexpr int BACKEND_COUNT = 4;
constexpr int KIND_COUNT = 6;

extern const char *const backend_names[BACKEND_COUNT + 1];
extern const char *const kind_names[KIND_COUNT + 1];

#endif
