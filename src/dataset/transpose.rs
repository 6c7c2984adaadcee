//! Transposes one small square of elements.

/// The side of a square: its rows fill cache lines, and it fits the first-level cache.
pub const SQUARE: usize = 16;

pub trait Transpose: Clone {
    /// Writes the columns of `lines` as rows of `target`, `stride` apart from `start` on.
    fn transpose(
        lines: [&[Self; SQUARE]; SQUARE],
        target: &mut [Self],
        start: isize,
        stride: isize,
    ) {
        for row in 0..SQUARE {
            let out = &mut target[(start + row as isize * stride) as usize..][..SQUARE];
            for (element, line) in out.iter_mut().zip(&lines) {
                element.clone_from(&line[row]);
            }
        }
    }
}

impl Transpose for Vec<u8> {}

impl<const SIZE: usize> Transpose for [u8; SIZE] {
    #[cfg(target_arch = "x86_64")]
    #[inline]
    fn transpose(
        lines: [&[Self; SQUARE]; SQUARE],
        target: &mut [Self],
        start: isize,
        stride: isize,
    ) {
        if SIZE == 4 && is_x86_feature_detected!("avx512f") {
            // SAFETY: the processor has just been found to have AVX-512.
            return unsafe { in_wide_vectors(lines, target, start, stride) };
        }
        // SAFETY: every x86-64 processor has SSE2.
        unsafe {
            match SIZE {
                1 => in_vectors::<SIZE, 16>(lines, target, start, stride),
                2 => in_vectors::<SIZE, 8>(lines, target, start, stride),
                4 => in_vectors::<SIZE, 4>(lines, target, start, stride),
                _ => in_vectors::<SIZE, 2>(lines, target, start, stride),
            }
        }
    }
}

/// A vector holds `N` elements. Interleaving the halves of `N` vectors log N times transposes them.
#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "sse2")]
fn in_vectors<const SIZE: usize, const N: usize>(
    lines: [&[[u8; SIZE]; SQUARE]; SQUARE],
    target: &mut [[u8; SIZE]],
    start: isize,
    stride: isize,
) {
    use std::arch::x86_64::*;

    let interleave = |a, b| match SIZE {
        1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
        2 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
        4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
        _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
    };
    for top in (0..SQUARE).step_by(N) {
        for left in (0..SQUARE).step_by(N) {
            let mut vectors = [_mm_setzero_si128(); N];
            for (vector, line) in vectors.iter_mut().zip(&lines[left..]) {
                *vector = bytemuck::pod_read_unaligned(line[top..top + N].as_flattened());
            }
            for _ in 0..N.ilog2() {
                let before = vectors;
                for (at, pair) in vectors.as_chunks_mut().0.iter_mut().enumerate() {
                    *pair = interleave(before[at], before[at + N / 2]);
                }
            }
            for (row, vector) in (top..).zip(&vectors) {
                let out = &mut target[(start + row as isize * stride) as usize + left..][..N];
                out.as_flattened_mut().copy_from_slice(bytemuck::bytes_of(vector));
            }
        }
    }
}

/// The same for elements of four bytes, of which a vector holds a whole line.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
fn in_wide_vectors<const SIZE: usize>(
    lines: [&[[u8; SIZE]; SQUARE]; SQUARE],
    target: &mut [[u8; SIZE]],
    start: isize,
    stride: isize,
) {
    use std::arch::x86_64::*;

    let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    let mut vectors = [_mm512_setzero_si512(); SQUARE];
    for (vector, line) in vectors.iter_mut().zip(lines) {
        *vector = bytemuck::pod_read_unaligned(line.as_flattened());
    }
    for _ in 0..SQUARE.ilog2() {
        let before = vectors;
        for (at, pair) in vectors.as_chunks_mut().0.iter_mut().enumerate() {
            let (a, b) = (before[at], before[at + SQUARE / 2]);
            *pair = [_mm512_permutex2var_epi32(a, low, b), _mm512_permutex2var_epi32(a, high, b)];
        }
    }
    for (row, vector) in vectors.iter().enumerate() {
        let out = &mut target[(start + row as isize * stride) as usize..][..SQUARE];
        out.as_flattened_mut().copy_from_slice(bytemuck::bytes_of(vector));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn swaps_rows_and_columns<const SIZE: usize>() {
        let random = &mut fastrand::Rng::with_seed(1);
        let mut element = |_| [(); SIZE].map(|()| random.u8(..));
        let lines = [(); SQUARE].map(|()| [(); SQUARE].map(&mut element));
        let mut target = [[0; SIZE]; 3 + 20 * SQUARE];
        Transpose::transpose(lines.each_ref(), &mut target, 3, 20);
        for (column, line) in lines.iter().enumerate() {
            for (row, element) in line.iter().enumerate() {
                assert_eq!(target[3 + 20 * row + column], *element);
            }
        }
    }

    #[test]
    fn squares_of_every_size_of_element_are_transposed() {
        swaps_rows_and_columns::<1>();
        swaps_rows_and_columns::<2>();
        swaps_rows_and_columns::<4>();
        swaps_rows_and_columns::<8>();
    }
}
