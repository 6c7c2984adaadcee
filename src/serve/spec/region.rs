//! A region that comes with a job: a GeoJSON file, or the parts of a shapefile.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

const MAIN_PARTS: [&str; 3] = ["geojson", "json", "shp"];
const OTHER_PARTS: [&str; 4] = ["shx", "dbf", "prj", "cpg"];

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UploadedRegion {
    /// Each name with its bytes in Base64.
    files: BTreeMap<String, String>,
    /// The features to take, as `--region` lists them.
    names: Option<String>,
}

impl UploadedRegion {
    /// What the job's directory gets. Of the user's names only the endings are kept.
    pub fn files(&self) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut files = BTreeMap::new();
        for (name, text) in &self.files {
            let ending = ending(name);
            ensure!(
                MAIN_PARTS.iter().chain(&OTHER_PARTS).any(|known| *known == ending),
                "--region: {name} is neither GeoJSON nor a part of a shapefile; unpack an archive first"
            );
            let bytes =
                BASE64_STANDARD.decode(text).with_context(|| format!("{name} is not Base64"))?;
            let is_new = files.insert(format!("region.{ending}"), bytes).is_none();
            ensure!(is_new, "--region: several files end in .{ending}");
        }
        Ok(files)
    }

    /// The value of `--region`.
    pub(super) fn flag(&self) -> Result<String> {
        let mut main =
            self.files()?.into_keys().filter(|name| MAIN_PARTS.contains(&&*ending(name)));
        let file = main.next().filter(|_| main.next().is_none());
        let file =
            file.context("--region: choose one GeoJSON file, or one .shp with its .dbf and .prj")?;
        Ok(self.names.iter().fold(file, |file, names| format!("{file}:{names}")))
    }
}

fn ending(name: &str) -> String {
    Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
