// The matrix instructions of one warp, which every chip from Ampere on has.
//
// Of 16 x 8 sums, a thread holds columns `lane % 4 * 2` and the next: first in row `lane / 4`, then in the row 8 below.

// Loads four matrices of 8 x 8 halves from shared memory. Each eight lanes in turn give the rows of one.
inline void load_matrices(uint (&words)[4], uint row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(row));
}

inline void load_transposed_matrices(uint (&words)[4], uint row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(row));
}

// Adds the product of 16 x 16 and 16 x 8 halves, in four words and two, to four sums.
inline void mma(float* sums, const uint* left, const uint* right) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32." ELEMENT "." ELEMENT
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));
}
