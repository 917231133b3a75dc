#include "../common/board.h"

typedef struct {
    int width, height;
    float *cells;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem current, next;
} Plate;

void plate_open(Plate *plate, int width, int height);
void plate_upload(Plate *plate);
void plate_step(Plate *plate, float rate);
void plate_download(Plate *plate);
