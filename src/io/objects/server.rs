//! The objects below a URL.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use anyhow::Result;

use super::Objects;
use crate::io::bytes::Bytes;
use crate::io::remote::{self, Address, Part, RemoteObject, Want, note};
use crate::resources::locked;

pub struct ServerObjects {
    root: Address,
    known: KnownObjects,
}

/// Gives all who ask for a name at about one time the same object, and so what was fetched of it.
#[derive(Default)]
pub struct KnownObjects(Mutex<HashMap<String, Weak<RemoteObject>>>);

impl KnownObjects {
    pub fn get(&self, name: &str, new: impl FnOnce() -> RemoteObject) -> Arc<RemoteObject> {
        let mut known = locked(&self.0);
        if let Some(object) = known.get(name).and_then(Weak::upgrade) {
            return object;
        }
        if known.len() == known.capacity() {
            known.retain(|_, object| object.strong_count() > 0);
            let alive = known.len();
            known.reserve(alive);
        }
        let object = Arc::new(new());
        known.insert(name.to_owned(), Arc::downgrade(&object));
        object
    }
}

impl ServerObjects {
    pub fn new(root: Address) -> Self {
        Self { root, known: KnownObjects::default() }
    }

    fn object(&self, key: &str) -> Arc<RemoteObject> {
        self.known.get(key, || RemoteObject::at(self.root.child(key)))
    }
}

impl Objects for ServerObjects {
    fn get(&self, key: &str, first: Part) -> Result<Option<Arc<dyn Bytes>>> {
        match first {
            Part::Whole(limit) => self.object(key).whole(limit),
            _ => Ok(self.object(key).open(first)?.map(|bytes| Arc::new(bytes) as Arc<dyn Bytes>)),
        }
    }

    fn foresee(&self, key: &str, guess: usize, limit: usize) -> Result<Option<u64>> {
        note(Some(Want { object: self.object(key), part: Part::Whole(limit), bytes: guess }));
        Ok(Some(guess as u64))
    }

    fn children(&self, prefix: &str) -> Result<Option<Vec<String>>> {
        self.root.is_s3().then(|| remote::list(&self.root.child(prefix))).transpose()
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn reads_parts(&self) -> bool {
        false
    }
}
