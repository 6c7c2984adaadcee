//! Deflate blocks (RFC 1951) that hold only literals and runs of one byte.

/// Four codes this long and a part of a byte fit one 64-bit word.
const MAX_CODE: u8 = 14;
const END_OF_BLOCK: usize = 256;
const SYMBOLS: usize = 286;
/// The most that one stored block holds.
pub const MAX_BLOCK_BYTES: usize = 0xffff;

/// Bits, lowest first. `out` must have eight bytes to spare beyond the last.
pub struct BitWriter<'a> {
    out: &'a mut [u8],
    len: usize,
    pending: u64,
    pending_bits: u32,
}

impl<'a> BitWriter<'a> {
    pub fn new(out: &'a mut [u8]) -> Self {
        Self { out, len: 0, pending: 0, pending_bits: 0 }
    }

    /// Bytes written, which is all of them after a stored block.
    pub fn written(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn put(&mut self, (value, bits): Bits) {
        self.pending |= value << self.pending_bits;
        let total = self.pending_bits + bits;
        self.out[self.len..self.len + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.len += total as usize / 8;
        self.pending >>= total & 56;
        self.pending_bits = total % 8;
    }

    /// A block of `bytes` as they are, which ends on a whole byte.
    pub fn stored_block(&mut self, bytes: &[u8], last: bool) {
        self.put((last.into(), 3));
        self.put((0, (8 - self.pending_bits) % 8));
        let len = bytes.len() as u64;
        self.put((len | (len ^ 0xffff) << 16, 32));
        self.out[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }
}

/// A value and its number of bits, which is at most 56.
type Bits = (u64, u32);

#[inline(always)]
fn join((low, low_bits): Bits, (high, high_bits): Bits) -> Bits {
    (low | high << low_bits, low_bits + high_bits)
}

/// Eight literals, or a repeat of the byte before.
enum DeflateToken<'a> {
    Literals(&'a [u8; 8]),
    Run(usize),
}

/// Runs are found a word at a time, which costs next to nothing. Returns the last, odd bytes.
#[inline(always)]
fn tokenise(block: &[u8], mut visit: impl FnMut(DeflateToken)) -> &[u8] {
    const MAX_RUN: usize = 256;
    let (words, rest) = block.as_chunks::<8>();
    let (mut run, mut repeat) = (0, block.first().map_or([0; 8], |byte| [!byte; 8]));
    for word in words {
        let repeats = *word == repeat;
        if run > 0 && (!repeats || run == MAX_RUN) {
            visit(DeflateToken::Run(std::mem::take(&mut run)));
        }
        if repeats {
            run += 8;
        } else {
            visit(DeflateToken::Literals(word));
            repeat = [word[7]; 8];
        }
    }
    if run > 0 {
        visit(DeflateToken::Run(run));
    }
    rest
}

/// The symbol for a run of 8 to 256 bytes, and the extra bits that follow it.
fn run_symbol(len: usize) -> (usize, Bits) {
    let above = len - 3;
    let extra = above.ilog2() - 2;
    (257 + 4 * extra as usize + (above >> extra), ((above & ((1 << extra) - 1)) as u64, extra))
}

/// The best code for one block.
pub struct Code {
    lengths: [u8; SYMBOLS],
    /// The size of the block in this code, about.
    pub bits: usize,
}

impl Code {
    #[inline(always)]
    pub fn of(block: &[u8]) -> Self {
        // Separate tables keep equal neighbours from waiting for each other's counter.
        let mut tables = [[0_u16; 256]; 8];
        let (mut counts, mut extra_bits) = ([0; SYMBOLS], 0);
        let rest = tokenise(
            block,
            #[inline(always)]
            |token| match token {
                DeflateToken::Literals(word) => tables
                    .iter_mut()
                    .zip(word)
                    .for_each(|(table, &byte)| table[usize::from(byte)] += 1),
                DeflateToken::Run(len) => {
                    let (symbol, (_, extra)) = run_symbol(len);
                    counts[symbol] += 1;
                    extra_bits += extra as usize + 1;
                }
            },
        );
        rest.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        for table in &tables {
            counts.iter_mut().zip(table).for_each(|(count, &more)| *count += u32::from(more));
        }
        counts[END_OF_BLOCK] = 1;
        let lengths = code_lengths(counts, MAX_CODE);
        let symbol_bits: usize =
            counts.iter().zip(lengths).map(|(&count, len)| count as usize * usize::from(len)).sum();
        Self { lengths, bits: symbol_bits + extra_bits + 3 * SYMBOLS }
    }

    pub fn literal_bits(&self, byte: u8) -> usize {
        self.lengths[usize::from(byte)].into()
    }

    /// Writes the block that this code was made for. It is not the stream's last.
    #[inline(always)]
    pub fn write(&self, block: &[u8], writer: &mut BitWriter) {
        self.write_table(writer);
        let codes = canonical_codes(&self.lengths);
        // A local writer stays in registers.
        let mut out = BitWriter { out: &mut *writer.out, ..*writer };
        let rest = tokenise(
            block,
            #[inline(always)]
            |token| match token {
                DeflateToken::Literals(word) => {
                    let code = |at: usize| codes[usize::from(word[at])];
                    out.put(join(join(code(0), code(1)), join(code(2), code(3))));
                    out.put(join(join(code(4), code(5)), join(code(6), code(7))));
                }
                DeflateToken::Run(len) => {
                    let (symbol, extra) = run_symbol(len);
                    // The distance is always one, whose code is a zero bit.
                    out.put(join(join(codes[symbol], extra), (0, 1)));
                }
            },
        );
        rest.iter().for_each(|&byte| out.put(codes[usize::from(byte)]));
        out.put(codes[END_OF_BLOCK]);
        (writer.len, writer.pending, writer.pending_bits) =
            (out.len, out.pending, out.pending_bits);
    }

    fn write_table(&self, out: &mut BitWriter) {
        const ORDER: [usize; 19] =
            [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
        const DISTANCE_LENGTHS: [u8; 2] = [1, 1];
        let lengths = || self.lengths.iter().chain(&DISTANCE_LENGTHS).map(|&len| usize::from(len));
        let mut counts = [0; ORDER.len()];
        lengths().for_each(|len| counts[len] += 1);
        let length_lengths = code_lengths(counts, 7);
        // BFINAL = 0 and BTYPE = dynamic, then HLIT, HDIST and HCLEN (RFC 1951, 3.2.7).
        let sizes =
            [(0b100, 3), (SYMBOLS - 257, 5), (DISTANCE_LENGTHS.len() - 1, 5), (ORDER.len() - 4, 4)];
        sizes.into_iter().for_each(|(value, bits)| out.put((value as u64, bits)));
        ORDER.into_iter().for_each(|len| out.put((length_lengths[len].into(), 3)));
        let codes = canonical_codes(&length_lengths);
        lengths().for_each(|len| out.put(codes[len]));
    }
}

/// Huffman's lengths for at least two symbols. Rare symbols count for more until all fit `longest`.
fn code_lengths<const N: usize>(counts: [u32; N], longest: u8) -> [u8; N] {
    let mut leaves: Vec<u32> = (0..N)
        .filter(|&symbol| counts[symbol] > 0)
        .map(|symbol| counts[symbol] << 9 | symbol as u32)
        .collect();
    leaves.sort_unstable();
    let mut least = (counts.iter().sum::<u32>() >> longest).max(1);
    loop {
        // Leaves and inner nodes are two queues sorted by weight, so the lightest is at a front.
        let mut weights: Vec<u32> = leaves.iter().map(|leaf| (leaf >> 9).max(least)).collect();
        let mut parents = vec![0; 2 * leaves.len() - 1];
        let (mut leaf, mut inner) = (0, leaves.len());
        for node in leaves.len()..parents.len() {
            let mut weight = 0;
            for _ in 0..2 {
                let from_leaves =
                    leaf < leaves.len() && (inner == node || weights[leaf] <= weights[inner]);
                let head = if from_leaves { &mut leaf } else { &mut inner };
                weight += weights[*head];
                parents[*head] = node;
                *head += 1;
            }
            weights.push(weight);
        }
        let mut depths = vec![0; parents.len()];
        (0..parents.len() - 1).rev().for_each(|node| depths[node] = depths[parents[node]] + 1);
        if depths.iter().all(|&depth| depth <= longest) {
            let mut lengths = [0; N];
            leaves
                .iter()
                .zip(depths)
                .for_each(|(leaf, depth)| lengths[(leaf & 0x1ff) as usize] = depth);
            return lengths;
        }
        least *= 2;
    }
}

/// Each symbol's code, reversed for a stream that is read from the lowest bit.
fn canonical_codes<const N: usize>(lengths: &[u8; N]) -> [Bits; N] {
    let mut of_length = [0_u32; 16];
    lengths.iter().filter(|&&len| len > 0).for_each(|&len| of_length[usize::from(len)] += 1);
    let mut next = [0_u32; 16];
    (1..16).for_each(|len| next[len] = (next[len - 1] + of_length[len - 1]) << 1);
    lengths.map(|len| {
        let code = next[usize::from(len)];
        next[usize::from(len)] += 1;
        (u64::from(code.reverse_bits()) >> (32 - len), len.into())
    })
}
