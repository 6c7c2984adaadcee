//! Finds a store's groups and arrays, and reads their documents.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::io::json::lenient;
use crate::io::limits::MAX_NESTED_GROUPS;
use crate::io::objects::Objects;
use crate::io::remote::{Part, concurrently};

/// The keys, one of which is at the top of every store.
pub const MARKS: [&str; 4] = ["zarr.json", ".zmetadata", ".zgroup", ".zarray"];

/// Parsed, JSON can take thirty times its length.
const MAX_METADATA_BYTES: usize = 16 << 20;
const MAX_NODES: usize = 50_000;

pub type JsonAttributes = IndexMap<String, Value>;

/// A group or an array. Its attributes keep their order.
#[derive(Default)]
pub struct ZarrNode {
    pub document: Value,
    pub attributes: JsonAttributes,
    /// In version 3, the nodes below it, by path.
    consolidated: Option<BTreeMap<String, Self>>,
}

impl<'de> Deserialize<'de> for ZarrNode {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Version3 {
            attributes: Option<JsonAttributes>,
            consolidated_metadata: Option<Consolidated<ZarrNode>>,
            #[serde(flatten)]
            rest: serde_json::Map<String, Value>,
        }
        let Version3 { attributes, consolidated_metadata, rest } =
            Version3::deserialize(deserializer)?;
        let consolidated = consolidated_metadata.map(|it| it.metadata);
        Ok(Self { document: rest.into(), attributes: attributes.unwrap_or_default(), consolidated })
    }
}

#[derive(Deserialize)]
struct Consolidated<T> {
    metadata: BTreeMap<String, T>,
}

impl ZarrNode {
    fn of_version_2(document: JsonAttributes, attributes: Option<JsonAttributes>) -> Self {
        let attributes = attributes.unwrap_or_default();
        Self { document: Value::from_iter(document), attributes, consolidated: None }
    }

    pub fn is_array(&self) -> bool {
        !self.document["shape"].is_null() || self.document["node_type"] == "array"
    }

    pub fn is_version_3(&self) -> bool {
        !self.document["node_type"].is_null()
    }

    /// One of NCZarr's additions, whose place, case and keys differ by release.
    pub fn nczarr(&self, part: &str, keys: &[&str]) -> &Value {
        let names = [format!("_nczarr_{part}"), format!("_NCZARR_{}", part.to_uppercase())];
        let found =
            names.iter().find_map(|name| self.attributes.get(name).or(self.document.get(name)));
        found.and_then(|found| keys.iter().find_map(|key| found.get(key))).unwrap_or(&Value::Null)
    }

    /// The members that NCZarr lists, in their order.
    pub fn listed(&self) -> impl Iterator<Item = &str> {
        let lists = [self.nczarr("group", &["arrays", "vars"]), self.nczarr("group", &["groups"])];
        lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str)
    }
}

/// By path, which for the root is empty. `None` if there is no store.
pub fn read(objects: &dyn Objects) -> Result<Option<BTreeMap<String, ZarrNode>>> {
    let reader = DocumentReader { objects, spent: Default::default() };
    let Some(mut nodes) = reader.read_top()? else { return Ok(None) };
    if nodes.len() == 1 {
        reader.walk(&mut nodes)?;
    }
    ensure!(nodes.len() <= MAX_NODES, "it has more than {MAX_NODES} arrays and groups");
    nodes.keys().filter(|path| !path.is_empty()).try_for_each(|path| check_path(path))?;
    Ok(Some(nodes))
}

fn check_path(path: &str) -> Result<()> {
    ensure!(
        path.split('/').all(|name| !matches!(name, "" | "." | "..") && !name.contains('\0')),
        "its metadata names {path:?}, which is outside the store"
    );
    ensure!(
        path.split('/').count() <= MAX_NESTED_GROUPS,
        "its groups are nested more than {MAX_NESTED_GROUPS} deep"
    );
    Ok(())
}

pub fn prefix_of(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!("{path}/") }
}

struct DocumentReader<'a> {
    objects: &'a dyn Objects,
    spent: std::sync::atomic::AtomicUsize,
}

impl DocumentReader<'_> {
    fn map<T: Send, R: Send>(&self, items: Vec<T>, function: impl Fn(T) -> R + Sync) -> Vec<R> {
        match self.objects.has_documents_at_hand() {
            true => items.into_iter().map(function).collect(),
            false => concurrently(items, function),
        }
    }

    fn text(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let Some(bytes) = self.objects.get(key, Part::Whole(MAX_METADATA_BYTES))? else {
            return Ok(None);
        };
        let len = bytes.size()?.min(u32::MAX.into()) as usize;
        ensure!(
            self.spent.fetch_add(len, std::sync::atomic::Ordering::Relaxed) + len
                <= MAX_METADATA_BYTES,
            "its metadata, at {key}, is over the limit of {} MiB",
            MAX_METADATA_BYTES >> 20
        );
        bytes.read_all().map(Some)
    }

    fn document<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.text(key)?.map(|text| parse(key, &text)).transpose()
    }

    /// The root, and all else if that is consolidated and far away.
    fn read_top(&self) -> Result<Option<BTreeMap<String, ZarrNode>>> {
        let is_far = !self.objects.has_documents_at_hand();
        let marks = MARKS.into_iter().filter(|mark| is_far || *mark != ".zmetadata");
        let mut failure = None;
        // A server may refuse to say that a key is absent.
        for (mark, text) in self.map(marks.collect(), |mark| (mark, self.text(mark))) {
            let text = match text {
                Ok(Some(text)) => text,
                Ok(None) => continue,
                Err(error) if is_far && is_refusal(&error) => {
                    failure.get_or_insert(error);
                    continue;
                }
                Err(error) => return Err(error),
            };
            let mut root = match mark {
                ".zmetadata" => return consolidated_version_2(parse(mark, &text)?).map(Some),
                "zarr.json" => parse::<ZarrNode>(mark, &text)?,
                _ => ZarrNode::of_version_2(parse(mark, &text)?, self.document(".zattrs")?),
            };
            ensure!(
                root.document["zarr_format"] == if mark == "zarr.json" { 3 } else { 2 },
                "its {mark} is not of Zarr 2 or 3"
            );
            let mut nodes = root.consolidated.take().filter(|_| is_far).unwrap_or_default();
            nodes.insert(String::new(), root);
            return Ok(Some(nodes));
        }
        failure.map_or(Ok(None), Err)
    }

    /// Adds all below the root, a level at a time.
    fn walk(&self, nodes: &mut BTreeMap<String, ZarrNode>) -> Result<()> {
        let (is_version_3, mut level) = (nodes[""].is_version_3(), vec![String::new()]);
        let mut looked_at = 0;
        while !level.is_empty() {
            level.retain(|path| !nodes[path].is_array());
            let listed = self.map(level, |path| self.members(&path, &nodes[&path]));
            let paths = listed.into_iter().collect::<Result<Vec<_>>>()?.concat();
            looked_at += paths.len();
            ensure!(looked_at <= MAX_NODES, "it has more than {MAX_NODES} arrays and groups");
            level = Vec::new();
            for (node, path) in self.map(paths, |path| (self.node(&path, is_version_3), path)) {
                if let Some(node) = node? {
                    nodes.insert(path.clone(), node);
                    level.push(path);
                }
            }
        }
        Ok(())
    }

    fn members(&self, path: &str, group: &ZarrNode) -> Result<Vec<String>> {
        let prefix = prefix_of(path);
        let names = match self.objects.children(&prefix)? {
            Some(names) => names,
            None if !group.nczarr("group", &["groups"]).is_null() => {
                group.listed().map(str::to_owned).collect()
            }
            None => bail!(
                "it is a Zarr store without consolidated metadata, and HTTP cannot list its arrays; run zarr.consolidate_metadata on it"
            ),
        };
        let paths: Vec<String> = names.iter().map(|name| format!("{prefix}{name}")).collect();
        paths.iter().try_for_each(|path| check_path(path)).map(|()| paths)
    }

    fn node(&self, path: &str, is_version_3: bool) -> Result<Option<ZarrNode>> {
        if is_version_3 {
            return self.document(&format!("{path}/zarr.json"));
        }
        let document = |name: &str| self.document(&format!("{path}/{name}"));
        let own = document(".zarray").transpose().or_else(|| document(".zgroup").transpose());
        own.map(|own| Ok(ZarrNode::of_version_2(own?, document(".zattrs")?))).transpose()
    }
}

fn is_refusal(error: &anyhow::Error) -> bool {
    let failure = error.downcast_ref::<crate::io::remote::RequestFailure>();
    failure.is_some_and(|failure| matches!(failure.status, Some(400..=403)))
}

fn parse<T: DeserializeOwned>(key: &str, text: &[u8]) -> Result<T> {
    serde_json::from_slice(&lenient(text))
        .with_context(|| format!("its {key} is damaged or nested too deep"))
}

fn consolidated_version_2(all: Consolidated<JsonAttributes>) -> Result<BTreeMap<String, ZarrNode>> {
    let (mut nodes, mut attributes) = (BTreeMap::new(), Vec::new());
    for (key, document) in all.metadata {
        let (path, name) = key.rsplit_once('/').unwrap_or(("", &key));
        ensure!(!key.starts_with('/'), "its metadata names {key:?}, which is outside the store");
        match name {
            ".zattrs" => attributes.push((path.to_owned(), document)),
            ".zarray" | ".zgroup" => {
                _ = nodes.insert(path.to_owned(), ZarrNode::of_version_2(document, None))
            }
            _ => {}
        }
    }
    nodes.entry(String::new()).or_default();
    for (path, attributes) in attributes {
        nodes.entry(path).and_modify(|node: &mut ZarrNode| node.attributes = attributes);
    }
    Ok(nodes)
}
