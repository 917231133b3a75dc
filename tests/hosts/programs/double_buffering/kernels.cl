__attribute__((reqd_work_group_size(64, 1, 1)))
__kernel void threshold(__global const ushort *restrict in, __global uchar *restrict out, ushort level) {
    size_t i = get_global_id(0);
    out[i] = in[i] > level;
}
