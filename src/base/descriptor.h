/* Keeping Tarn's descriptors apart from the standard streams. */
#ifndef TARN_BASE_DESCRIPTOR_H
#define TARN_BASE_DESCRIPTOR_H

/* A program that has closed its standard streams still writes to their numbers, so every descriptor
 * that Tarn keeps passes through here. Takes it over, and gives one above 2, or -1 with errno set.
 * -1 passes through. Not a cancellation point. */
int descriptor_lift(int descriptor);

#endif
