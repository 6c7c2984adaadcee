//! Keeps the maps that commands make on their way, for later ones between the same grids.
//!
//! An entry appears by a rename and carries a digest of its contents, so commands need no lock.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result, ensure};
use bytemuck::{Pod, cast_slice, cast_slice_mut};

use crate::ops::Context;
use crate::regrid::{
    GridCells, HorizontalGrid, MapWeights, RegridMap, RegridMethod, SparseRows, make_map,
};
use crate::resources::{budget, parallel_map};

/// Raise it whenever the layout of an entry or any weight changes.
const FORMAT: u32 = 1;
/// The most that the cache holds, in megabytes. 0 turns it off.
const SIZE_VARIABLE: &str = "NCOPS_MAP_CACHE_MB";
const DEFAULT_MEGABYTES: u64 = 2000;
/// With fewer cells in both grids together, making a map is as quick as reading it.
const MIN_CACHED_CELLS: usize = 20_000;
const SUFFIX: &str = "map";
/// After this long, a part-written entry is one that a killed command left.
const ABANDONED: Duration = Duration::from_secs(3600);

type Digest = [u8; blake3::OUT_LEN];

/// The map that an earlier command made for these grids, or else a new one.
pub fn cached_map(
    source: Arc<HorizontalGrid>,
    destination: Arc<HorizontalGrid>,
    method: RegridMethod,
    context: &Context,
) -> Result<RegridMap> {
    let megabytes = std::env::var(SIZE_VARIABLE).ok().filter(|text| !text.is_empty()).map(|text| {
        text.parse::<u64>()
            .ok()
            .with_context(|| format!("{SIZE_VARIABLE}={text}: expected a whole number"))
    });
    let limit = megabytes.transpose()?.unwrap_or(DEFAULT_MEGABYTES).saturating_mul(1_000_000);
    let is_worth = limit > 0 && source.count() + destination.count() >= MIN_CACHED_CELLS;
    let Some(directory) = context.files.cache_directory("maps").filter(|_| is_worth) else {
        return make_map(source, destination, method);
    };
    let key = key(&source, &destination, method);
    let path = directory.join(&blake3::Hash::from(key).to_hex()[..40]).with_extension(SUFFIX);
    let entry = CacheEntry { path, key };
    // Whatever is wrong with the cache, the map can still be made.
    if let Ok((weights, areas)) = entry.read([source.count(), destination.count()]) {
        if context.fills_caches {
            let _ = File::open(&entry.path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        let mut grids = [source, destination];
        for (grid, areas) in grids.iter_mut().zip(areas) {
            if grid.areas.as_ref() != Some(&areas) {
                Arc::make_mut(grid).areas = Some(areas);
            }
        }
        return Ok(RegridMap::made(grids, MapWeights::Sparse(weights), method));
    }
    let map = make_map(source, destination, method)?;
    if context.fills_caches {
        let _ = entry.write(&map, &directory, limit);
    }
    Ok(map)
}

/// Hashes pieces side by side, and then their digests.
fn digest(parts: &[&[u8]]) -> Digest {
    const PIECE_BYTES: usize = 1 << 20;
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&part.len().to_ne_bytes());
    }
    for piece in parallel_map(parts.iter().flat_map(|part| part.chunks(PIECE_BYTES)), blake3::hash)
    {
        hasher.update(piece.as_bytes());
    }
    hasher.finalize().into()
}

fn key(source: &HorizontalGrid, destination: &HorizontalGrid, method: RegridMethod) -> Digest {
    let label = format!("{} {FORMAT} {method:?}", env!("CARGO_PKG_VERSION"));
    let mut parts: Vec<&[u8]> = vec![label.as_bytes()];
    for HorizontalGrid { shape, cells, mask, areas } in [source, destination] {
        parts.push(cast_slice(shape));
        parts.push(cast_slice(mask.as_deref().unwrap_or_default()));
        parts.push(cast_slice(areas.as_deref().unwrap_or_default()));
        match cells {
            GridCells::Rectilinear { latitude, longitude } => {
                for axis in [latitude, longitude] {
                    parts.extend([cast_slice(&axis.centres), cast_slice::<_, u8>(&axis.edges)]);
                }
            }
            GridCells::Polygons { centres, corners, .. } => {
                parts.extend([&[], &[], cast_slice(centres), cast_slice::<_, u8>(corners)]);
            }
        }
    }
    digest(&parts)
}

/// The arrays of [`CacheEntry::parts`], and then their digest.
struct CacheEntry {
    path: PathBuf,
    key: Digest,
}

impl CacheEntry {
    fn parts<'a>(rows: &'a SparseRows, [from, to]: [&'a [f64]; 2]) -> [&'a [u8]; 5] {
        [
            cast_slice(&rows.starts),
            cast_slice(&rows.columns),
            cast_slice(&rows.values),
            cast_slice(from),
            cast_slice(to),
        ]
    }

    /// With the key in it, so that an entry under another's name is a damaged one.
    fn seal(&self, parts: &[&[u8]]) -> Digest {
        digest(&[&[&self.key[..]], parts].concat())
    }

    /// The weights, and the areas of both grids.
    fn read(&self, [sources, destinations]: [usize; 2]) -> Result<(SparseRows, [Vec<f64>; 2])> {
        fn array<T: Pod + Default>(mut file: &File, len: usize) -> Result<Vec<T>> {
            let mut all = vec![T::default(); len];
            file.read_exact(cast_slice_mut(&mut all))?;
            Ok(all)
        }
        let file = &File::open(&self.path)?;
        let bytes = file.metadata()?.len() as usize;
        budget().ensure_room(bytes, "the map")?;
        let starts: Vec<u32> = array(file, destinations + 1)?;
        let count = starts[destinations] as usize;
        ensure!(12 * count < bytes);
        let rows = SparseRows { starts, columns: array(file, count)?, values: array(file, count)? };
        let (from, to) = (array(file, sources)?, array(file, destinations)?);
        ensure!(
            array::<u8>(file, blake3::OUT_LEN)? == self.seal(&Self::parts(&rows, [&from, &to]))
        );
        Ok((rows, [from, to]))
    }

    fn write(&self, map: &RegridMap, directory: &Path, limit: u64) -> Result<()> {
        let (MapWeights::Sparse(rows), Some(from), Some(to)) =
            (&map.weights, &map.source.areas, &map.destination.areas)
        else {
            return Ok(());
        };
        let parts = Self::parts(rows, [from, to]);
        let bytes = (parts.iter().map(|part| part.len()).sum::<usize>() + blake3::OUT_LEN) as u64;
        ensure!(bytes <= limit);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        evict(directory, limit - bytes)?;
        let mut file = tempfile::Builder::new().suffix(".part").tempfile_in(directory)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.write_all(&self.seal(&parts))?;
        file.persist(&self.path)?;
        Ok(())
    }
}

/// Removes the entries that were used longest ago, until the rest fit in `room`.
fn evict(directory: &Path, mut room: u64) -> Result<()> {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    let mut entries = Vec::from_iter(fs::read_dir(directory)?.flatten().filter_map(describe));
    entries.sort();
    for (used, bytes, path) in entries.into_iter().rev() {
        let goes = match path.extension().and_then(|it| it.to_str()) {
            Some(SUFFIX) => {
                let fits = bytes <= room;
                room = room.saturating_sub(bytes);
                !fits
            }
            Some("part") => used.elapsed().is_ok_and(|age| age > ABANDONED),
            _ => false,
        };
        if goes {
            // Another command may have been quicker.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
