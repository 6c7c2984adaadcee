//! Kerchunk's references: each key is some text, or a range of a file that lies elsewhere.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Objects, children_among};
use crate::io::Files;
use crate::io::bytes::{ByteSlice, Bytes};
use crate::io::json::lenient;
use crate::io::remote::{Part, is_url, note, without_secrets};
use crate::io::source::InputFile;
use crate::io::staged::directory_of;

const MAX_BYTES: u64 = 256 << 20;
const MAX_REFERENCES: usize = 4_000_000;
const MAX_NAME_BYTES: usize = 8 << 10;

pub struct References {
    all: BTreeMap<Box<str>, Reference>,
    targets: Vec<ReferredFile>,
    is_remote: bool,
    files: Files,
    /// Where a relative name that the working directory lacks is looked for.
    beside: PathBuf,
}

enum Reference {
    Inline(Box<[u8]>),
    /// With its offset and length, unless it is the whole target.
    Range(usize, Option<(u64, u64)>),
}

struct ReferredFile {
    name: String,
    bytes: OnceLock<Result<Arc<dyn Bytes>, String>>,
}

/// The references of version 0, or those in the `refs` of version 1.
#[derive(Default)]
struct ReferenceReader {
    all: BTreeMap<Box<str>, Reference>,
    targets: HashMap<String, usize>,
    templates: HashMap<String, String>,
    is_nested: bool,
}

impl ReferenceReader {
    fn add(&mut self, key: String, json: &str) -> Result<()> {
        ensure!(self.all.len() < MAX_REFERENCES, "it has more than {MAX_REFERENCES} references");
        let mut target = |name: String| {
            let next = self.targets.len();
            *self.targets.entry(name).or_insert(next)
        };
        let reference = match json.as_bytes()[0] {
            b'"' => {
                let text: String = serde_json::from_str(json)?;
                let decoded = text.strip_prefix("base64:").map(|it| BASE64_STANDARD.decode(it));
                Reference::Inline(decoded.transpose()?.unwrap_or(text.into_bytes()).into())
            }
            b'[' => match serde_json::from_str::<(String, u64, u64)>(json) {
                Ok((name, offset, len)) => Reference::Range(target(name), Some((offset, len))),
                Err(_) => {
                    Reference::Range(target(serde_json::from_str::<(String,)>(json)?.0), None)
                }
            },
            _ => Reference::Inline(json.as_bytes().into()),
        };
        self.all.insert(key.into(), reference);
        Ok(())
    }
}

impl<'de> serde::de::DeserializeSeed<'de> for &mut ReferenceReader {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for &mut ReferenceReader {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("references by key")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let is_top = !std::mem::replace(&mut self.is_nested, true);
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "refs" if is_top => map.next_value_seed(&mut *self)?,
                "templates" if is_top => self.templates = map.next_value()?,
                "gen" if is_top => {
                    if !map.next_value::<Vec<serde::de::IgnoredAny>>()?.is_empty() {
                        return Err(A::Error::custom(
                            "ncops does not expand `gen`; write the references out",
                        ));
                    }
                }
                _ => {
                    let json: &RawValue = map.next_value()?;
                    let added = self.add(key.clone(), json.get());
                    added.map_err(|error| {
                        A::Error::custom(format!("the reference {key}: {error}"))
                    })?;
                }
            }
        }
        Ok(())
    }
}

impl References {
    /// `None` if it is other JSON, which has none of `marks` for a key.
    pub fn open(file: &InputFile, files: &Files, marks: &[&str]) -> Result<Option<Self>> {
        ensure!(
            file.len <= MAX_BYTES,
            "it is JSON, and longer than the limit of {} MiB for references",
            MAX_BYTES >> 20
        );
        let (bytes, mut reader) = (file.bytes.read_all()?, ReferenceReader::default());
        let text = lenient(&bytes);
        let mut json = serde_json::Deserializer::from_slice(&text);
        let read = json.deserialize_map(&mut reader).and_then(|()| json.end());
        read.context("it is neither netCDF nor Kerchunk's references")?;
        if !marks.iter().any(|mark| reader.all.contains_key(*mark)) {
            return Ok(None);
        }
        let mut names: Vec<_> = reader.targets.into_iter().collect();
        names.sort_by_key(|(_, number)| *number);
        let target = |(name, _): (String, usize)| {
            let name = expanded(&name, &reader.templates)?;
            ensure!(
                file.local.is_some() || is_url(name.as_ref()),
                "it is on a server, and refers to {name}, which is on this machine"
            );
            Ok(ReferredFile { name, bytes: OnceLock::new() })
        };
        let targets: Vec<ReferredFile> = names.into_iter().map(target).collect::<Result<_>>()?;
        Ok(Some(Self {
            all: reader.all,
            is_remote: targets.iter().any(|target| is_url(target.name.as_ref())),
            targets,
            files: files.clone(),
            beside: directory_of(&file.name).to_owned(),
        }))
    }

    fn target(&self, number: usize) -> Result<Arc<dyn Bytes>> {
        let ReferredFile { name, bytes } = &self.targets[number];
        let open = || {
            let mut path = Cow::Borrowed(Path::new(name.strip_prefix("file://").unwrap_or(name)));
            if !is_url(&path) && !self.files.exists(&path) {
                path = self.beside.join(path).into();
            }
            let failure = |error| format!("it refers to {}: {error:#}", without_secrets(name));
            self.files.bytes(&path).map_err(failure)
        };
        bytes.get_or_init(open).clone().map_err(|cause| anyhow!(cause))
    }
}

/// `name` with each `{{template}}` filled in.
fn expanded(name: &str, templates: &HashMap<String, String>) -> Result<String> {
    let (mut whole, mut rest) = (String::new(), name);
    while let Some((before, after)) = rest.split_once("{{") {
        let (key, after) = after.split_once("}}").unwrap_or((after, ""));
        let value = templates.get(key.trim()).filter(|value| !value.contains("{{"));
        whole.extend([
            before,
            value.with_context(|| format!("ncops cannot fill in {{{{{key}}}}}"))?,
        ]);
        ensure!(whole.len() <= MAX_NAME_BYTES, "it has a name of over {MAX_NAME_BYTES} bytes");
        rest = after;
    }
    Ok(whole + rest)
}

impl Objects for References {
    fn get(&self, key: &str, _first: Part) -> Result<Option<Arc<dyn Bytes>>> {
        Ok(Some(match self.all.get(key) {
            None => return Ok(None),
            Some(Reference::Inline(bytes)) => Arc::new(bytes.to_vec()),
            // fsspec takes a length of 0 for the whole target.
            Some(&Reference::Range(target, None | Some((0, 0)))) => self.target(target)?,
            Some(&Reference::Range(target, Some((offset, len)))) => {
                ensure!(
                    offset.checked_add(len).is_some_and(|end| end <= i64::MAX as u64),
                    "the reference {key} lies outside any file"
                );
                Arc::new(ByteSlice { whole: self.target(target)?, offset, len })
            }
        }))
    }

    fn foresee(&self, key: &str, _guess: usize, limit: usize) -> Result<Option<u64>> {
        let Some(bytes) = self.get(key, Part::Whole(limit))? else { return Ok(None) };
        let len = bytes.size()?;
        note(bytes.want(0, limit.min(len as usize)));
        Ok(Some(len))
    }

    fn children(&self, prefix: &str) -> Result<Option<Vec<String>>> {
        Ok(Some(children_among(&self.all, prefix)))
    }

    fn is_remote(&self) -> bool {
        self.is_remote
    }

    fn reads_parts(&self) -> bool {
        true
    }

    fn has_documents_at_hand(&self) -> bool {
        true
    }
}
