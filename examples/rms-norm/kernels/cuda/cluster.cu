#include "norm.cuh"
#include <cooperative_groups.h>

/// Each block takes the elements of the next in its cluster, from that block's shared memory.
__global__ void rotate(float *x) {
    __shared__ float own[BLOCK];
    const auto cluster = cooperative_groups::this_cluster();
    float &element = x[size_t(blockIdx.x) * BLOCK + threadIdx.x];
    own[threadIdx.x] = element;
    cluster.sync();
    element = cluster.map_shared_rank(own, (cluster.block_rank() + 1) % cluster.num_blocks())[threadIdx.x];
    cluster.sync();
}
