// A chain of filters over frames of a signal: five stages, each of which can be unrolled by itself.
#define FRAME 1024
#define TAPS 16
#define BANDS 32

typedef struct {
    float gain;
    float offset;
    float floor;
    float ceiling;
} levels_t;

float limit(float value, levels_t levels)
{
    const float scaled = value * levels.gain + levels.offset;
    return fmin(fmax(scaled, levels.floor), levels.ceiling);
}

float window(int at)
{
    const float phase = (at - FRAME / 2) * (2.0f / FRAME);
    return 1.0f - phase * phase;
}

uint scramble(uint word)
{
    word ^= word << 13;
    word ^= word >> 17;
    word ^= word << 5;
    return word;
}

__attribute__((max_global_work_dim(0)))
__kernel void chain(__global const short *restrict raw,
                    __global const float *restrict weights,
                    __global float *restrict filtered,
                    __global uint *restrict packed,
                    __global int *restrict loudness,
                    float gain,
                    float offset,
                    int frames)
{
    const levels_t levels = { gain, offset, -1.0f, 1.0f };

    float tap[TAPS];
    #pragma unroll
    for (int t = 0; t < TAPS; t++) {
        tap[t] = weights[t];
    }

    for (int frame = 0; frame < frames; frame++) {
        const int first = frame * FRAME;
        float signal[FRAME];
        float smooth[FRAME];
        float shaped[FRAME];

        // Convert to floating point.
        for (int i = 0; i < FRAME; i++) {
            const float sample = raw[first + i] * (1.0f / 32768);
            signal[i] = limit(sample, levels) * window(i);
        }

        // Smooth.
        for (int i = 0; i < FRAME; i++) {
            const float before = signal[(i + FRAME - 1) % FRAME];
            const float here = signal[i];
            const float slope = here - before;
            smooth[i] = tap[0] * here + tap[1] * slope + tap[2] * slope * slope;
        }

        // Compress the range.
        for (int i = 0; i < FRAME; i++) {
            const float level = fabs(smooth[i]);
            float curve = tap[3] + level * (tap[4] + level * tap[5]);
            if (level > tap[6]) {
                curve = curve * tap[7] + tap[8];
            }
            shaped[i] = smooth[i] < 0.0f ? -curve : curve;
            filtered[first + i] = shaped[i];
        }

        // Dither and pack.
        for (int i = 0; i < FRAME; i++) {
            const uint noise = scramble(first + i + 1);
            const int whole = (int)(shaped[i] * 8388607.0f);
            packed[first + i] = (whole << 8) | (noise & 255);
        }

        // Count the loud samples.
        int loud = 0;
        for (int i = 0; i < FRAME; i++) {
            const int is_high = shaped[i] > tap[9];
            const int is_low = shaped[i] < tap[10];
            loud += is_high | is_low;
        }

        const int band = frame % BANDS;
        loudness[frame] = loud * BANDS + band;
    }
}
