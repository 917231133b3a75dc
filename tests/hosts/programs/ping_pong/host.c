// Heat spreads over a plate, between two buffers that change places. Usage: host [width [snapshots]]
#include "plate.h"

#define STEPS_PER_SNAPSHOT 20

int main(int argc, char **argv) {
    int width = argc > 1 ? atoi(argv[1]) : 100;
    int snapshots = 6;
    if (argc > 2)
        snapshots = atoi(argv[2]);

    Plate plate;
    plate_open(&plate, width, width / 2);
    int centre = plate.height / 2 * plate.width + plate.width / 2;
    plate.cells[centre] = 1000;
    plate_upload(&plate);

    for (int snapshot = 1; snapshot <= snapshots; snapshot++) {
        for (int step = 0; step < STEPS_PER_SNAPSHOT; step++)
            plate_step(&plate, 0.125f);
        plate_download(&plate);
        printf("%d: %g\n", snapshot, plate.cells[centre]);
    }
    return !(plate.cells[centre] > 0 && plate.cells[centre] < 1000);
}
