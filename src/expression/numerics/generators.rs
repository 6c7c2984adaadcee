//! The generators of uniform random numbers that NCO's manual names, seeded as NCO seeds them.

use anyhow::{Context, Result, bail};
use rand_mt::Mt;

pub const TYPE_VARIABLE: &str = "GSL_RNG_TYPE";
pub const SEED_VARIABLE: &str = "GSL_RNG_SEED";

/// As typed. Only a script that draws numbers is refused for a mistake in it.
#[derive(Clone, Debug, Default)]
pub struct GeneratorChoice {
    pub name: Option<String>,
    pub seed: Option<String>,
}

impl GeneratorChoice {
    pub fn from_environment() -> Self {
        let read = |name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned());
        Self { name: read(TYPE_VARIABLE), seed: read(SEED_VARIABLE) }
    }

    /// Each `stream` has numbers of its own. The first is 0, and starts from the seed itself.
    pub fn start(&self, stream: u32) -> Result<Generator> {
        let typed = self.seed.as_deref().map(str::trim).filter(|it| !it.is_empty()).unwrap_or("0");
        // As C reads a number.
        let seed = match typed.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => u64::from_str_radix(typed, if typed.starts_with('0') { 8 } else { 10 }),
        };
        let seed = seed.ok().with_context(|| {
            format!(
                "{SEED_VARIABLE}={typed}: expected a whole number, without a sign or leading zeros"
            )
        })?;
        // The stride is long, so that the streams of neighbouring seeds do not coincide.
        let stride = u64::from(stream.wrapping_mul(0x9e37_79b9));
        let seed_or = |default: u64| if seed == 0 { default } else { seed }.wrapping_add(stride);
        Ok(match self.name.as_deref() {
            None | Some("mt19937") => Generator::Twister(Mt::new(seed_or(4357) as u32).into()),
            Some("ranlux") => Generator::Ranlux(Ranlux::new(seed_or(314_159_265))),
            Some(other) => bail!("{TYPE_VARIABLE}={other} is not supported; use mt19937 or ranlux"),
        })
    }
}

#[derive(Clone)]
pub enum Generator {
    Twister(Box<Mt>),
    Ranlux(Ranlux),
}

impl Generator {
    /// The greatest whole number that it gives. The least is 0.
    pub fn greatest(&self) -> u32 {
        match self {
            Self::Twister(_) => u32::MAX,
            Self::Ranlux(_) => Ranlux::MASK,
        }
    }

    pub fn whole(&mut self) -> u32 {
        match self {
            Self::Twister(twister) => twister.next_u32(),
            Self::Ranlux(ranlux) => ranlux.next(),
        }
    }

    /// In `0..n`, where `n` is from 1 to the greatest.
    pub fn below(&mut self, n: u32) -> u32 {
        let width = self.greatest() / n;
        loop {
            let drawn = self.whole() / width;
            if drawn < n {
                return drawn;
            }
        }
    }

    /// At least 0, and less than 1.
    pub fn uniform(&mut self) -> f64 {
        f64::from(self.whole()) / (f64::from(self.greatest()) + 1.0)
    }

    /// Between 0 and 1.
    pub fn positive(&mut self) -> f64 {
        loop {
            let drawn = self.uniform();
            if drawn > 0.0 {
                return drawn;
            }
        }
    }
}

/// Lüscher's subtract-with-borrow generator, which keeps 24 numbers of every 223, with James's
/// seeding (Computer Physics Communications 79, 1994).
#[derive(Clone)]
pub struct Ranlux {
    /// A ring of the last numbers.
    past: [u32; 24],
    oldest: usize,
    borrow: u32,
    given: usize,
}

impl Ranlux {
    const MASK: u32 = (1 << 24) - 1;

    fn new(seed: u64) -> Self {
        const MODULUS: u64 = 2_147_483_563;
        let (mut past, mut state) = ([0; 24], seed % MODULUS);
        for number in past.iter_mut().rev() {
            state = state * 40_014 % MODULUS;
            *number = state as u32 & Self::MASK;
        }
        Self { past, oldest: 0, borrow: 0, given: 0 }
    }

    fn step(&mut self) -> u32 {
        let tenth_last = self.past[(self.oldest + 14) % 24];
        let difference = tenth_last.wrapping_sub(self.past[self.oldest] + self.borrow);
        self.borrow = u32::from(difference > Self::MASK);
        self.past[self.oldest] = difference & Self::MASK;
        self.oldest = (self.oldest + 1) % 24;
        difference & Self::MASK
    }

    fn next(&mut self) -> u32 {
        if self.given == 24 {
            self.given = 0;
            for _ in 24..223 {
                self.step();
            }
        }
        self.given += 1;
        self.step()
    }
}
