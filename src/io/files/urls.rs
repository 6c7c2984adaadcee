//! What a URL leads to: a file, a Zarr store or an OPeNDAP dataset.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::Files;
use crate::io::objects::{Objects, ServerObjects};
use crate::io::remote::{
    Address, Part, RemoteBytes, RemoteObject, RequestFailure, without_secrets,
};
use crate::io::source::InputFile;
use crate::io::{Dataset, dap, zarr};

/// Most headers lie within this.
const FIRST_BYTES: u64 = 64 << 10;

impl Files {
    pub(super) fn address(&self, url: &Path) -> Result<Address> {
        ensure!(!self.is_confined(), "a URL is outside the directories that this job may read");
        Address::parse(url.to_str().context("a URL must be UTF-8")?)
    }

    pub(super) fn object(&self, address: Address) -> Arc<RemoteObject> {
        let mut object = RemoteObject::at(address);
        object.directory = self
            .copies
            .directory
            .as_ref()
            .map(|it| self.directory.join(it))
            .filter(|it| it.is_dir());
        Arc::new(object)
    }

    /// `None` if the server has nothing there.
    pub(super) fn open_url(
        &self,
        url: &Path,
        wanted: Option<&HashSet<String>>,
    ) -> Result<Option<Dataset>> {
        let address = self.address(url)?;
        let name: Arc<Path> = Path::new(&*without_secrets(&url.to_string_lossy())).into();
        let ends_with =
            |endings: &[&str]| endings.iter().any(|ending| address.key().ends_with(ending));
        let open_store = || {
            let objects: Arc<dyn Objects> = Arc::new(ServerObjects::new(address.clone()));
            zarr::open(&name, &objects, wanted, self.zarr_zero)
        };
        let is_store =
            address.has_mode("zarr") || address.has_mode("nczarr") || ends_with(&[".zarr", "/"]);
        if is_store && !ends_with(&[".zip"]) || address.key().is_empty() {
            return open_store();
        }
        let is_file = address.has_mode("bytes") || ends_with(&[".zip", ".json"]);
        // As in libnetcdf, a server that speaks DAP2 is asked to make the subset.
        let mut refusal = None;
        if !is_file && !address.is_s3() {
            match dap::probe(&address) {
                Ok(Some(dds)) => return dap::open(&name, address, &dds, wanted).map(Some),
                Ok(None) if address.has_mode("dap2") => return Ok(None),
                Ok(None) => {}
                Err(error) if address.has_mode("dap2") => return Err(error),
                Err(error) if is_unreachable(&error) => {
                    return self.open_earlier_copy(&name, &address, error, wanted);
                }
                Err(error) => refusal = Some(error),
            }
        }
        let error = match self.object(address.clone()).open(Part::Range(0..FIRST_BYTES)) {
            Ok(Some(bytes)) => {
                let opened = self.open_object(&name, bytes, wanted);
                // A web server answers for a directory with a page.
                return opened.or_else(|error| open_store().ok().flatten().ok_or(error)).map(Some);
            }
            Ok(None) => None,
            Err(error) if is_unreachable(&error) => {
                return self.open_earlier_copy(&name, &address, error, wanted);
            }
            Err(error) => Some(error),
        };
        match open_store() {
            Ok(Some(dataset)) => Ok(Some(dataset)),
            Err(own) if own.downcast_ref::<RequestFailure>().is_none() => Err(own),
            store => match error.or(refusal).or(store.err()) {
                Some(error) => Err(error),
                None => self.earlier_copy(&name, &address, "the server has no such object", wanted),
            },
        }
    }

    fn open_object(
        &self,
        name: &Arc<Path>,
        bytes: RemoteBytes,
        wanted: Option<&HashSet<String>>,
    ) -> Result<Dataset> {
        use crate::io::bytes::Bytes;
        let remote = InputFile {
            name: name.clone(),
            len: bytes.size()?,
            bytes: Arc::new(bytes.clone()),
            local: None,
        };
        let dataset = self.open_file(&remote, wanted)?;
        match self.retained(&remote, &bytes)? {
            Some(copy) => self.open_file(&(&copy).into(), wanted),
            None => Ok(dataset),
        }
    }

    fn open_earlier_copy(
        &self,
        name: &Path,
        address: &Address,
        error: anyhow::Error,
        wanted: Option<&HashSet<String>>,
    ) -> Result<Option<Dataset>> {
        self.earlier_copy(name, address, "the server cannot be reached", wanted)?
            .map(Some)
            .ok_or(error)
    }
}

/// Whether no other request to the server would fare better.
fn is_unreachable(error: &anyhow::Error) -> bool {
    error.downcast_ref::<RequestFailure>().is_some_and(RequestFailure::is_unreachable)
}
