//! The members of a zip archive.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use libdeflater::Decompressor;
use rawzip::{
    CompressionMethod, RECOMMENDED_BUFFER_SIZE, ReaderAt, ZipArchive, ZipArchiveEntryWayfinder,
    ZipLocator,
};

use super::{Objects, children_among};
use crate::io::bytes::{ByteSlice, Bytes};
use crate::io::chunk::codec::{inflate, stored_bound};
use crate::io::remote::{Part, note};
use crate::io::source::InputFile;

const MAX_MEMBERS: usize = 4_000_000;
/// Of a shard that must be inflated before any of it is read.
const MAX_INFLATED_SHARD_BYTES: usize = 256 << 20;
/// A member's own header, but for its name, is seldom longer.
const HEADER_BYTES: usize = 128;

pub struct ZipObjects {
    archive: ZipArchive<ArchiveReader>,
    file: Arc<dyn Bytes>,
    /// What all the store's keys begin with in the archive.
    root: String,
    members: BTreeMap<Box<str>, ZipMember>,
}

struct ZipMember {
    place: ZipArchiveEntryWayfinder,
    offset: u64,
    method: CompressionMethod,
    checksum: u32,
}

struct ArchiveReader(InputFile);

impl ReaderAt for ArchiveReader {
    fn read_at(&self, out: &mut [u8], offset: u64) -> std::io::Result<usize> {
        let len = self.0.len.saturating_sub(offset).min(out.len() as u64) as usize;
        let read = self.0.bytes.read_range(offset, &mut out[..len]);
        read.map(|()| len).map_err(|error| std::io::Error::other(format!("{error:#}")))
    }
}

impl ZipObjects {
    /// The store is where the first of `marks` nearest to the top is. `None` if there is none.
    pub fn open(file: &InputFile, marks: &[&str]) -> Result<Option<Self>> {
        const DAMAGED: &str = "it is a zip archive that is truncated or damaged";
        let mut buffer = vec![0; 4 * RECOMMENDED_BUFFER_SIZE];
        let located =
            ZipLocator::new().locate_in_reader(ArchiveReader(file.clone()), &mut buffer, file.len);
        let archive = located.map_err(|(_, error)| error).context(DAMAGED)?;
        let (mut members, mut entries) =
            (BTreeMap::<Box<str>, _>::new(), archive.entries(&mut buffer));
        while let Some(entry) = entries.next_entry().context(DAMAGED)? {
            ensure!(members.len() < MAX_MEMBERS, "it has more than {MAX_MEMBERS} members");
            let name = entry.file_path();
            let name = String::from_utf8_lossy(name.as_ref());
            let member = ZipMember {
                place: entry.wayfinder(),
                offset: entry.local_header_offset(),
                method: entry.compression_method(),
                checksum: entry.crc32(),
            };
            // zarr-python adds a document again to change it.
            members.insert(name.trim_start_matches("./").into(), member);
        }
        let roots = members.keys().filter_map(|key| {
            let (root, name) = key.split_at(key.rfind('/').map_or(0, |slash| slash + 1));
            marks.contains(&name).then_some(root)
        });
        let Some(root) = roots.clone().min_by_key(|root| root.len()).map(str::to_owned) else {
            return Ok(None);
        };
        ensure!(
            roots.clone().all(|other| other.starts_with(&root)),
            "it is a zip archive of several Zarr stores; expand it with unzip, and name one"
        );
        Ok(Some(Self { archive, file: file.bytes.clone(), root, members }))
    }

    fn member(&self, key: &str) -> Option<&ZipMember> {
        self.members.get(format!("{}{key}", self.root).as_str())
    }

    fn read(&self, member: &ZipMember, first: Part) -> Result<Arc<dyn Bytes>> {
        let (offset, end) = self.archive.get_entry(member.place)?.compressed_data_range();
        let stored =
            ByteSlice { whole: self.file.clone(), offset, len: end.saturating_sub(offset) };
        let limit = match first {
            Part::Whole(limit) => limit,
            _ if member.method == CompressionMethod::STORE => return Ok(Arc::new(stored)),
            _ => MAX_INFLATED_SHARD_BYTES,
        };
        let len = member.place.uncompressed_size_hint();
        ensure!(
            len <= limit as u64
                && stored.len <= stored_bound(limit) as u64
                && end <= self.file.size()?,
            "it has more than the {limit} bytes that it may, or than the archive has"
        );
        let bytes = match member.method {
            CompressionMethod::STORE => stored.read_all()?,
            CompressionMethod::DEFLATE => {
                inflate(Decompressor::deflate_decompress, &stored.read_all()?, len as usize)?
                    .to_vec()
            }
            _ => bail!("it is compressed in a way that ncops lacks; expand the archive with unzip"),
        };
        ensure!(libdeflater::crc32(&bytes) == member.checksum, "its checksum does not match");
        Ok(Arc::new(bytes))
    }
}

impl Objects for ZipObjects {
    fn get(&self, key: &str, first: Part) -> Result<Option<Arc<dyn Bytes>>> {
        let read = self.member(key).map(|member| self.read(member, first));
        read.transpose().with_context(|| format!("the member {key}"))
    }

    fn foresee(&self, key: &str, _guess: usize, limit: usize) -> Result<Option<u64>> {
        Ok(self.member(key).map(|member| {
            let len = member.place.compressed_size_hint().min(limit as u64);
            let header = HEADER_BYTES + self.root.len() + key.len();
            note(self.file.want(member.offset, header + len as usize));
            len
        }))
    }

    fn children(&self, prefix: &str) -> Result<Option<Vec<String>>> {
        Ok(Some(children_among(&self.members, &format!("{}{prefix}", self.root))))
    }

    fn is_remote(&self) -> bool {
        self.file.is_remote()
    }

    fn reads_parts(&self) -> bool {
        false
    }
}
