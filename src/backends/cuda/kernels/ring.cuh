// The tensor-core template: how work and shared memory are divided. Its constants and hooks are generated.
//
// The product is cut into tiles of `kSlabs` slabs of 64 rows by `kColumns` output channels, and the depth into chunks.
// A thread block keeps to one set of columns, and one of `kParts` parts of the depth, and walks over every `kLanes`th
// tile. Its loader warps fill a ring of `kStages` stages, each a chunk of the input and, unless the weights are
// resident, of the weights. `kTeams` teams of `kTeamGroups` warpgroups take the tiles in turn, so that one team
// multiplies while another runs the store hook.
//
// In a chain of `kLayers` contractions, the later ones take their input from registers, and their weights are resident.

constexpr int kOwnSlabs = kSlabs / kTeamGroups;
constexpr int kTeamWarps = 4 * kTeamGroups;
constexpr int kWeightBytes = kSteps * 2 * kColumns * 16;

// A warpgroup's sums. Of each 8 columns a thread holds two, in two rows that are 8 apart.
template <int Columns>
using Sums = float[kOwnSlabs][Columns / 2];

// The same as halves, which is just how the tensor cores take a left operand from registers.
template <int Columns>
using Operand = uint[kOwnSlabs][Columns / 4];

// A tile's offsets are logical. In memory, the `kRowRuns` runs of a row are permuted by the number of their 128-byte
// line, so that one run of any 8 consecutive rows meets every bank once. Hopper's tensor cores undo this by themselves.
constexpr uint swizzled(uint offset) { return offset ^ (offset / 128 % kRowRuns * 16); }

// This thread block's share of the problem. Blocks that read the same input are neighbours, so that it stays in cache.
struct Share {
    Parts tiles;
    uint part = blockIdx.x % kParts;
    uint column_set = blockIdx.x / kParts % kColumnSets;
    uint group = blockIdx.x / (kParts * kColumnSets) % kGroups;
    uint first_tile = tiles.first + blockIdx.x / (kParts * kColumnSets * kGroups);
};

extern __shared__ __align__(1024) char shared_memory[];

// A position counts chunks since the kernel began.
struct Ring {
    static constexpr uint kWeightsAt = kStages * kInputBytes;
    static constexpr uint kPartialsAt = kWeightsAt + (kResident ? kChunks : kStages) * kWeightBytes;
    static constexpr uint kChainAt = kPartialsAt + kPartialBytes;
    static constexpr uint kBarriersAt = kChainAt + kChainBytes;

    static uint start() { return shared_address(shared_memory); }
    static uint input(uint position) { return start() + position % kStages * kInputBytes; }
    static uint weights(uint position, uint chunk) {
        return start() + kWeightsAt + (kResident ? chunk : position % kStages) * kWeightBytes;
    }
    static uint phase(uint position) { return position / kStages; }

    static Barrier filled(uint position) { return barrier(position % kStages); }
    static Barrier emptied(uint position) { return barrier(kStages + position % kStages); }
    static Barrier turn(uint team) { return barrier(2 * kStages + team % kTeams); }

    static void initialize() {
        if (threadIdx.x < kStages) {
            filled(threadIdx.x).initialize(kLoaders);
            emptied(threadIdx.x).initialize(kTeamWarps);
        }
        if (threadIdx.x < kTeams) turn(threadIdx.x).initialize(kTeamWarps);
        fence_async();
    }

private:
    static Barrier barrier(uint number) { return {start() + kBarriersAt + number * 8}; }
};
