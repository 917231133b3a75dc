// Heat flow on a plate, by a five-point stencil in a sliding window, with statistics of the result.
// The benchmark repeats this text under new names, and edits the line that is marked.

#ifndef COLUMNS
#define COLUMNS 512
#define LANES 2
#define WINDOW (2 * COLUMNS + LANES)
#define BINS 64
#define PARTIALS 8
#endif

float clamp_heat_COPY(float value, float coldest, float hottest)
{
    if (value < coldest)
        return coldest;
    return value > hottest ? hottest : value;
}

__kernel void heat_COPY(__global const float *restrict plate,
                        __global const float *restrict power,
                        __global float *restrict result,
                        __global uint *restrict histogram,
                        __global float *restrict totals,
                        const int rows,
                        const float capacity,
                        const float ambient)
{
    float window[WINDOW];
    float partial[PARTIALS + 1];
    uint bins[BINS];
    float hottest = 0.0f;

    #pragma unroll
    for (int i = 0; i < PARTIALS + 1; i++)
        partial[i] = 0.0f;

    for (int i = 0; i < BINS; i++)
        bins[i] = 0;

    const int cells = rows * COLUMNS;
    for (int front = 0; front < cells + COLUMNS; front += LANES) {
        // Slide the window, and read the next cells into its end.
        #pragma unroll
        for (int i = 0; i < WINDOW - LANES; i++)
            window[i] = window[i + LANES];

        #pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            const int cell = front + lane;
            window[WINDOW - LANES + lane] = cell < cells ? plate[cell] : ambient;
        }

        float change = 0.0f;

        #pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            const int cell = front + lane - COLUMNS;
            const int row = cell / COLUMNS;
            const int column = cell % COLUMNS;

            // A cell on the edge is its own neighbour.
            const float centre = window[COLUMNS + lane];
            const float north = row == 0 ? centre : window[lane];
            const float south = row == rows - 1 ? centre : window[2 * COLUMNS + lane];
            const float west = column == 0 ? centre : window[COLUMNS + lane - 1];
            const float east = column == COLUMNS - 1 ? centre : window[COLUMNS + lane + 1];

            if (cell >= 0) {
                const float flow = (north + south + west + east - 4.0f * centre) * 0.1f; // edited
                const float gain = power[cell] + flow + (ambient - centre) * 0.01f;
                const float next = clamp_heat_COPY(centre + gain * capacity, 0.0f, 500.0f);
                result[cell] = next;
                change += fabs(next - centre);
            }
        }

        partial[PARTIALS] = partial[0] + change;

        #pragma unroll
        for (int i = 0; i < PARTIALS; i++)
            partial[i] = partial[i + 1];
    }

    for (int cell = 0; cell < cells; cell++) {
        const float value = plate[cell];
        bins[(int)(value * 0.125f) & (BINS - 1)] += 1;
        hottest = fmax(hottest, value);
    }

    for (int i = 0; i < BINS; i++)
        histogram[i] = bins[i];

    float total = 0.0f;

    #pragma unroll
    for (int i = 0; i < PARTIALS; i++)
        total += partial[i];

    totals[0] = total;
    totals[1] = hottest;
}
