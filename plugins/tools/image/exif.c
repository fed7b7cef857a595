/* Cameras store a photo as the sensor saw it, and note in EXIF which way is up. */
#include "picture.h"

enum { MARKER_EXIF = 0xe1, MARKER_SCAN = 0xda, TAG_ORIENTATION = 0x112, ENTRY_SIZE = 12 };

struct tiff {
    const uint8_t *bytes;
    size_t length;
};

/* 0 past the end. */
static size_t number_at(struct tiff tiff, size_t at, size_t size)
{
    size_t number = 0;
    for (size_t i = 0; i < size && at + size <= tiff.length; i++)
        number = number << 8 | tiff.bytes[at + (tiff.bytes[0] == 'M' ? i : size - 1 - i)];
    return number;
}

static int tiff_orientation(struct tiff tiff)
{
    size_t directory = number_at(tiff, 4, 4), count = number_at(tiff, directory, 2);
    for (size_t entry = directory + 2; count--; entry += ENTRY_SIZE) {
        size_t value = number_at(tiff, entry + 8, 2);
        if (number_at(tiff, entry, 2) == TAG_ORIENTATION && value >= 1 && value <= 8)
            return value;
    }
    return 1;
}

int jpeg_orientation(const uint8_t *bytes, size_t length)
{
    enum { EXIF_HEAD = 10 }; /* the marker, the size and "Exif\0\0" */
    for (size_t at = 2, size; at + EXIF_HEAD <= length && bytes[at] == 0xff; at += size) {
        size = 2 + (bytes[at + 2] << 8 | bytes[at + 3]);
        if (bytes[at + 1] == MARKER_SCAN || at + size > length)
            break;
        if (bytes[at + 1] == MARKER_EXIF && size > EXIF_HEAD && !memcmp(bytes + at + 4, "Exif", 5))
            return tiff_orientation((struct tiff){ bytes + at + EXIF_HEAD, size - EXIF_HEAD });
    }
    return 1;
}
